/* Inline chains and source lines from the DWARF of one ELF file. */
#pragma once

#include "model/code.h"

struct dwarf;

/* Reads nothing but the headers yet. NULL if libdw cannot open the file. Does not log. */
struct dwarf *dwarf_create(const char *path, struct code *code, const char *module);
void dwarf_destroy(struct dwarf *dwarf);

/*
 * Indexes symbols and compilation units now, rather than at the first lookup. It touches nothing
 * but `dwarf`, so another thread may run it.
 */
void dwarf_index(struct dwarf *dwarf);

/* Addresses below are those in the file, not in the running kernel. */

/* Sets `site->inlined` and, with `lines`, all source lines, for the instruction at `address`. */
void dwarf_describe(struct dwarf *dwarf, uint64_t address, bool lines, struct call_site *site);

/* Where the function around `address` is defined. */
struct source_line dwarf_definition(struct dwarf *dwarf, uint64_t address);

struct elf_symbol {
	uint64_t address;
	const char *name;
	uint32_t size; /* up to the next symbol, as in kallsyms; 0 for the last */
	bool ambiguous; /* the file has several of this name, and this is one of them */
};

/* NULL if the file has no such symbol. */
const struct elf_symbol *dwarf_symbol(struct dwarf *dwarf, const char *name);

/* Calls `found` for each copy of each inline function whose name matches `glob`. Takes seconds. */
typedef void inline_found_fn(void *context, const char *name, const char *host);
void dwarf_find_inlined(struct dwarf *dwarf, const char *glob, inline_found_fn *found,
			void *context);
