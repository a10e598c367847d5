/* Says by which kinds of link a function can be traced, or why by none. */
#pragma once

#include "kernel/kernel.h"

enum attach_choice { ATTACH_AUTO, ATTACH_FENTRY, ATTACH_FENTRY_MULTI_ONLY, ATTACH_KPROBE };

struct reach {
	const char *obstacle; /* why it cannot be traced at all, or NULL */
	const char *fentry_obstacle; /* why only a kprobe reaches it, or NULL */
	bool denied;
	const struct btf *btf;
	uint32_t btf_id; /* 0 if BTF does not describe it */
};

struct reach function_reach(struct kernel *kernel, enum attach_choice attach,
			    struct symbol *symbol);

/*
 * The same without the slow part, which checks BTF against the function's code. It is for choosing
 * among thousands; ask function_reach() before relying on `btf_id` or attaching a trampoline.
 */
struct reach likely_reach(struct kernel *kernel, enum attach_choice attach, struct symbol *symbol);
