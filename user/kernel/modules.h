/* The modules that the kernel has loaded. */
#pragma once

#include "base/alloc.h"

struct module {
	char name[64];
	uint64_t address;
	uint64_t inode; /* of its folder in /sys/module, which is new for each load */
};

struct modules {
	ARRAY(struct module);
	bool any_loading; /* one is still in its init function, and is not among them */
};

/* Empty where the kernel has no modules. Free `at`. */
struct modules modules_list(void);

/* Whether `known` has this very load of the module. */
bool modules_have(const struct modules *known, const struct module *module);

/* Whether that module has gone since `known` was listed, and another may have its addresses. */
bool modules_may_have_replaced(const struct modules *known, const char *name);

/* Whether the kernel image has the code of that module. It may fail to tell. */
bool module_is_built_in(const char *name);
