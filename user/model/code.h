/* Functions, inline instances and call sites: all that a trace knows of the code. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"
#include "model/groups.h"

/* The kernel's limit on a symbol; longer names are cut. */
#define FUNCTION_NAME_MAX 512

struct source_line {
	const char *file; /* NULL if unknown */
	uint32_t line;
};

/* There is one per name and module, so pointers compare. */
struct function {
	char *name; /* as in kallsyms */
	const char *module; /* NULL in the kernel image */
	char *symbol; /* "name [module]", as the kernel prints it */
	char *label; /* the same, demangled */
	uint16_t symbol_length;
	uint16_t label_length;
	uint32_t id; /* dense, from 0 */
	const struct prototype *prototype; /* NULL if unknown */
	struct source_line defined;
	/* The error_bit() of each errno that no untraced callee can have returned; 0 if unknown. */
	uint64_t own_errors;
	const struct term *terms; /* what the readings of its calls are of */
	uint32_t term_count;
};

/* Errnos 64 apart share a bit. A collision can only make an error's origin less certain. */
static inline uint64_t error_bit(int error)
{
	return UINT64_C(1) << (unsigned int)error % 64;
}

/* One copy of an inline function's body. Two copies of one function are two instances. */
struct inline_instance {
	const struct function *function;
	const struct inline_instance *outer; /* NULL if it lies directly in its host */
	struct source_line called;
	bool untraced; /* not inlined: an untraced function that text shows between inline frames */
	uint32_t depth; /* 1 without an outer instance */
	uint32_t id; /* dense, from 0 */
};

/* A return address. */
struct call_site {
	uint64_t address;
	const struct function *caller; /* the symbol around it; NULL if there is none */
	const struct function *host; /* the same, but `f` for its outlying part `f.cold` */
	uint32_t offset;
	uint32_t size; /* 0 if text gives only the caller's name */
	const struct inline_instance *inlined; /* the innermost; NULL for none, or no DWARF */
	struct source_line where;
	uint32_t id; /* dense, from 0 */
};

/* Owns all of the above for one trace. All zeroes is an empty one. */
struct code {
	struct map by_name;
	struct map names;
	ARRAY(struct function *) functions;
	ARRAY(struct inline_instance *) instances;
	ARRAY(struct call_site *) sites;
	ARRAY(void *) owned;
	struct groups groups;
	bool hides_calls; /* a filter hides some calls, so a file's `own_errors` no longer hold */
};

void code_deinit(struct code *code);

/* Finds or adds a function. `name` need not end in a NUL; `module` may be NULL. */
struct function *code_function(struct code *code, const char *name, size_t length,
			       const char *module);

struct inline_instance *code_add_instance(struct code *code, const struct function *function,
					  const struct inline_instance *outer);

/* `caller` may be NULL. */
struct call_site *code_add_site(struct code *code, uint64_t address, const struct function *caller,
				uint32_t offset, uint32_t size);

/* A printable copy of a file, module or other name that lasts as long as `code`. */
const char *code_name(struct code *code, const char *name);

/* Zeroed memory that lasts as long as `code`. */
void *code_alloc(struct code *code, size_t size);

/* Whether this handles a netlink request. Its error goes into a reply, and sendmsg() succeeds. */
static inline bool answers_by_message(const char *name)
{
	size_t length = strlen(name), suffix = strlen("_rcv_msg");

	return length > suffix && strcmp(name + length - suffix, "_rcv_msg") == 0;
}

/* The length of a name without the compiler's suffixes, such as ".isra.0". */
size_t function_stem_length(const char *name);
