/* Inline chains and source lines from the DWARF of one ELF file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "symbols/function.h"

struct dwarf;

/* Reads nothing but the headers yet. NULL if libdw cannot open the file. Does not log. */
struct dwarf *dwarf_create(const char *path, struct code *code, const char *module);
void dwarf_destroy(struct dwarf *dwarf);

/*
 * Reads and indexes what any lookup needs of the whole file, as the first one otherwise would. It
 * shares nothing with the rest of the program, so one other thread may do it.
 */
void dwarf_index(struct dwarf *dwarf);

/* Addresses below are the file's own. */

/* Fills in `site->inlined` and, with `lines`, every source line, for the instruction at `address`.
 */
void dwarf_describe(struct dwarf *dwarf, uint64_t address, bool lines, struct call_site *site);

/* Where the function around `address` is defined. */
struct source_line dwarf_definition(struct dwarf *dwarf, uint64_t address);

struct elf_symbol {
	uint64_t address;
	uint32_t size; /* up to the next symbol, as the kernel reckons it; 0 for the last */
	bool ambiguous; /* the file has several of this name, and this is one of them */
};

/* NULL if the file has no such symbol. */
const struct elf_symbol *dwarf_symbol(struct dwarf *dwarf, const char *name);

/* Calls `found` for each copy of each inline function whose name matches `glob`. Takes seconds. */
typedef void inline_found_fn(void *context, const char *name, const char *host);
void dwarf_find_inlined(struct dwarf *dwarf, const char *glob, inline_found_fn *found,
			void *context);
