/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The programs that expressions are compiled to. The BPF programs include this too. */
#pragma once

#include "model/fetch.h"

#define MACHINE_STACK 16
#define MAX_SAVED MAX_ARG_WORDS /* values from a call's entry that are needed as it returns */
#define MAX_TERMS 32
#define TERM_TEXT_SIZE 256
#define GLOB_LENGTH 127 /* characters and classes in a pattern, without its stars */
#define LONGEST_MATCH 4096 /* PATH_MAX */
#define MATCH_CHUNK 64
#define MACHINE_STEPS 4096

/* What is known before a program runs. The words of the arguments come first. */
enum machine_input {
	INPUT_SAVED, /* at an exit, in their place */
	INPUT_RET = MAX_ARG_WORDS,
	INPUT_DURATION,
	INPUT_PID,
	INPUT_TID,
	INPUT_UID,
	INPUT_CPU,
	INPUT_BRANCH, /* for `why --again` */
	INPUT_COMM, /* its address, as for any string */
	/* Only the agent has these: the strings behind arguments, and what the kernel has read. */
	INPUT_STRING,
	INPUT_TERM = INPUT_STRING + FETCH_ARGS,
	MACHINE_INPUTS = 64
};

_Static_assert(INPUT_TERM + MAX_TERMS <= MACHINE_INPUTS, "each input has a bit in `missing`");

/* "x" is the value on top of the stack. With a "y" above it, the two give way to the result. */
enum operation_code {
	DO_END,
	DO_CONSTANT, /* pushes `number` */
	DO_INPUT, /* pushes input `number` */
	DO_OFFSET, /* x + `number` */
	DO_LOAD, /* the `size` bytes at x + `number` */
	DO_NARROW, /* x << `size` >> `number` */
	DO_GUESS_WIDTH, /* extends x if its low half is an errno and its high half 0 */
	DO_SWAP, /* reverses the `size` bytes of x */
	DO_MATCH, /* whether glob `number` matches the string at x, of up to `size` bytes if not 0
		   */
	DO_SKIP, /* if x is `size`, skips `number` operations; else drops x */
	DO_INDEX, /* x + y * `number` */
	DO_AND,
	DO_OR,
	DO_SHIFT,
	DO_COMPARE, /* whether the order of x and y is among the ORDER_ bits in `size` */
};

enum { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4 };
enum {
	WITH_SIGN = 1,
	MATCH_NEGATED = 2,
	IS_SAVED = 8,
	/* so a failure was counted at the entry */ MATCH_BYTES =
		4 /* all `size` of them, NULs too */
};

struct machine_op {
	__u16 code;
	__u16 flags;
	__u32 size;
	__u64 number;
};

/*
 * A glob as an automaton that runs all its states at once. Bit N of a state says that the first N
 * characters of the pattern have matched.
 */
struct glob_table {
	__u64 advances[256][2]; /* the states that each byte may lead to */
	__u64 loops[2]; /* those that a star follows */
	__u64 final[2];
};

struct machine {
	__u64 inputs[MACHINE_INPUTS];
	__u64 missing; /* a bit for each input that could not be read */
	__u64 stack[MACHINE_STACK];
	__u8 failed[MACHINE_STACK]; /* that value depends on a read that failed */
	__u32 top;
	__u32 at;
	__u32 failed_reads; /* the caller takes and clears it */
	__u32 matched; /* bytes so far, as a long string takes several steps */
	__u64 states[2];
	__u64 word; /* where a load lands */
	char text[TERM_TEXT_SIZE];
};

/* How the value of a program is taken. */
enum value_shape { SHAPE_NUMBER, SHAPE_STRING, SHAPE_BYTES };

/* A program is named by the place of its first operation. 0 is none. */
struct value_program {
	__u32 start;
	__u16 size; /* of the bytes; for a string its array's, or 0 */
	__u8 shape;
	__u8 at_exit;
};

/* All that is evaluated for the calls of one function. */
struct call_programs {
	__u32 at_entry, at_exit; /* the two parts of --where */
	__u32 saves[MAX_SAVED];
	__u8 by_only_as_root;
	__u8 needs_entry; /* `at_exit` uses those, or the duration */
	__u16 term_count;
	struct value_program by;
	struct value_program terms[MAX_TERMS];
};
