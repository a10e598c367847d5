/* The DWARF of one kernel and its modules. */
#pragma once

#include <stdbool.h>

#include "symbols/debug_file.h"
#include "symbols/dwarf.h"

enum inline_mode {
	INLINE_IF_AT_HAND,
	INLINE_REQUIRED, /* and worth a download */
	INLINE_OFF,
};

struct debug_options {
	enum inline_mode mode;
	const char *vmlinux; /* NULL to search */
	bool lines; /* source lines are wanted too */
};

struct debug_info {
	struct debug_options options;
	struct code *code;
	char *release;
	char *path; /* of vmlinux; NULL if there is none */
	struct dwarf *kernel;
	struct map modules;
};

/*
 * Finds the DWARF of the kernel with build id `id`; with a NULL id, trusts `options->vmlinux`.
 * Having none is no error unless the options insist. Logs errors only.
 */
int debug_info_init(struct debug_info *info, const struct debug_options *options, struct code *code,
		    const char *id, const char *release);
void debug_info_deinit(struct debug_info *info);

/* How to get the DWARF that debug_info_init() did not find. */
#define DEBUG_INFO_ADVICE                                                       \
	"install the kernel's debug package, name its vmlinux with -k, or set " \
	"DEBUGINFOD_URLS and use --inline"

/* A module's DWARF, or NULL; says so once if the kernel's is there and the module's is not. */
struct dwarf *debug_info_module(struct debug_info *info, const char *module, const char *id);
