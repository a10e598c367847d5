/* The DWARF of one kernel and its modules. */
#pragma once

#include "symbols/debug_file.h"
#include "symbols/dwarf.h"

struct debug_info {
	struct debug_options options;
	struct code *code;
	char *release;
	char *path; /* of vmlinux; NULL if there is none */
	struct dwarf *kernel;
	struct map modules; /* struct dwarf, by the address of the name in `code` */
	struct strings searched; /* the modules that we have looked for, found or not */
};

/*
 * Finds the DWARF of the kernel with build id `id`; with a NULL id, trusts `options->vmlinux`.
 * Finding none is an error only under --inline. Logs errors only.
 */
int debug_info_init(struct debug_info *info, const struct debug_options *options, struct code *code,
		    const char *id, const char *release);
void debug_info_deinit(struct debug_info *info);

/* How to get the DWARF that debug_info_init() did not find. Free it. */
char *debug_info_advice(const char *release);

/* A place in the traced kernel's code. */
struct code_place {
	const char *symbol;
	const char *module; /* NULL in the kernel image */
	const char *module_id; /* its build id; may be NULL */
	uint32_t offset; /* from the symbol */
	uint64_t in_text; /* from _stext, to tell functions of one name apart; 0 if unknown */
};

/*
 * The DWARF around a place, and its address in that file. NULL if there is none, or if the name is
 * ambiguous. Says once of each module that its DWARF is missing.
 */
struct dwarf *debug_info_locate(struct debug_info *info, const struct code_place *place,
				uint64_t *address);

/* Adds to a site with a caller what DWARF says. `module_id` and `text_start` may be NULL and 0. */
void debug_info_describe(struct debug_info *info, struct call_site *site, const char *module_id,
			 uint64_t text_start);
