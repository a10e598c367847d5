/* Arguments and return values, and their text in the notation of function_graph. */
#pragma once

#include "model/prototype.h"

#define ARGS_TEXT_SIZE 4096
#define RETVAL_TEXT_SIZE 160

struct arguments {
	uint64_t words[MAX_ARG_WORDS]; /* whole registers */
	uint32_t count;
	bool followed; /* the collector fetched strings, and a system call's own arguments */
	/* By word; NULL where none was fetched. A C string of STRING_SIZE - 1 bytes may be cut. */
	const char *strings[FETCH_ARGS];
};

/* The size of `arguments` with its strings right behind it, as arguments_copy() lays them out. */
size_t arguments_size(const struct arguments *arguments);

/* One block, which the caller frees. After moving its bytes, call arguments_relocate(). */
struct arguments *arguments_copy(const struct arguments *arguments);
struct arguments *arguments_relocate(struct arguments *moved);

/* One argument of a call. */
struct value {
	const char *name;
	const struct value_type *type;
	const uint64_t *words; /* the bits above the type's size are garbage */
	uint32_t count; /* of `words`; less than type_words() if the rest were not saved */
	const char *string; /* the name behind a pointer; NULL if none was fetched */
};

struct argument_iterator {
	const struct arguments *arguments;
	const struct prototype *prototype;
	uint32_t parameter, word; /* the next of each */
};

/* For a system call's entry point, this gives the call's own arguments if they were fetched. */
struct argument_iterator arguments_iterate(const struct arguments *arguments,
					   const struct prototype *prototype);

/* Returns false after the last argument whose value is known. */
bool arguments_next(struct argument_iterator *iterator, struct value *value);

struct value_style {
	bool args;
	bool retval;
	bool hex; /* for return values */
	bool pretty;
};

/* "a=1, b=0x2". `prototype` may be NULL. Text that does not fit ends in "...". */
void arguments_format(char text[ARGS_TEXT_SIZE], const struct arguments *arguments,
		      const struct prototype *prototype, const struct value_style *style);

/* Returns false for a function that returns nothing. `prototype` may be NULL. */
bool retval_format(char text[RETVAL_TEXT_SIZE], uint64_t word, const struct prototype *prototype,
		   const struct value_style *style);

/* The bits of a return register that can hold an errno, for errno_in(). `prototype` may be NULL. */
uint64_t retval_error_mask(const struct prototype *prototype);

/* The positive errno that a return register stands for, or 0. `prototype` may be NULL. */
int retval_error(uint64_t word, const struct prototype *prototype);

/* NULL if the type has none with that value. */
const char *enumerator_name(const struct value_type *type, uint64_t word);

/* "ENOENT", also for the kernel's internal numbers; NULL for an unknown one. */
const char *errno_name(int error);

/* The number of "ENOENT", "enoent", "-ENOENT", "2" or "-2", or 0. */
int errno_parse(const char *text);
