/* The running kernel's symbols: every function, and the few variables that we read. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"

/* ThinLTO appends this and a number to a static function that another unit comes to use. */
#define THIN_LTO_SUFFIX ".llvm."

#define DATA_BLOCK_SIZE 4096 /* no page is smaller */

struct symbol {
	uint64_t address; /* first, for array_floor() */
	char *name;
	const char *module; /* NULL in the kernel image */
	struct symbol *namesake; /* the next with this name */
	uint32_t size; /* up to the next symbol, as in the kernel's "+0x10/0x80" */
	uint32_t btf_id; /* 0 until kernel_btf_label() finds one */
	bool btf_disagrees; /* BTF has a prototype under this name that is not this function's */
	bool is_code;
	/* These are set on the first of its aliases. */
	bool traceable : 1; /* ftrace has a hook in it, */
	bool live_patched : 1; /* which leads to other code */
	uint8_t hook; /* its offset */
};

struct symbol_list {
	ARRAY(struct symbol *);
};

struct kallsyms {
	/* The image's by address, with aliases in the kernel's order; then each lot of modules
	 * likewise. */
	ARRAY(struct symbol) symbols;
	ARRAY(size_t) additions; /* where each begins */
	struct map by_name;
	struct map clones; /* a struct symbol_list for the hash of each stem */
	struct strings modules;
	ARRAY(uint64_t) data_blocks; /* each that a variable begins in; some repeat */
};

/* On arm64, "$x" and "$d" mark where code and data begin. The kernel never prints them as names. */
static inline bool is_assembler_label(const char *name)
{
	return name[0] == '$' || (name[0] == '.' && name[1] == 'L');
}

/* Logs. Fails if the kernel hides the addresses. */
int kallsyms_init(struct kallsyms *kallsyms, const char *path);
void kallsyms_deinit(struct kallsyms *kallsyms);

/* Appends the symbols of some modules. No symbol moves, and `symbols.capacity` stays. Logs. */
int kallsyms_add_modules(struct kallsyms *kallsyms, const char *path,
			 const struct strings *modules);

/* Keeps the symbols of a module that has gone from being found as functions. */
void kallsyms_retire_module(struct kallsyms *kallsyms, const char *module);

/* The first symbol with this name, or NULL. */
struct symbol *kallsyms_find(const struct kallsyms *kallsyms, const char *name);

/* The symbols named `stem` plus a suffix such as ".isra.0", or NULL. Hash collisions add others. */
const struct symbol_list *kallsyms_clones(const struct kallsyms *kallsyms, const char *stem);

/* The function around `address`, under the name that the kernel would print, or NULL. */
struct symbol *kallsyms_around(const struct kallsyms *kallsyms, uint64_t address);

/* The first of the symbols that share an address with this one. */
struct symbol *kallsyms_first_alias(const struct kallsyms *kallsyms, struct symbol *symbol);
