/* Arguments and return values, and their text in the notation of function_graph. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi.h"
#include "symbols/prototype.h"

#define MAX_ERRNO 4095
#define ARGS_TEXT_SIZE 4096
#define RETVAL_TEXT_SIZE 160

struct arguments {
	uint64_t words[MAX_ARG_WORDS]; /* whole registers */
	uint32_t count;
	bool followed; /* the collector fetched strings, and a system call's own arguments */
	/* By word; NULL where none was fetched. One of STRING_SIZE - 1 bytes may have been cut. */
	const char *strings[FETCH_ARGS];
};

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

/* The positive errno that a return register stands for, or 0. `prototype` may be NULL. */
int retval_error(uint64_t word, const struct prototype *prototype);

/* "ENOENT", also for the kernel's internal numbers; NULL for an unknown one. */
const char *errno_name(int error);

/* The number of "ENOENT", "enoent", "-ENOENT", "2" or "-2", or 0. */
int errno_parse(const char *text);
