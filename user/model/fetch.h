/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The values that can be fetched from a call. The BPF programs include this too. */
#pragma once

#include <linux/types.h>

#define MAX_ARG_WORDS 12
#define SYSCALL_ARGS 6
#define FETCH_ARGS 6 /* strings are fetched for the first words only */
#define STRING_SIZE 128
#define PATH_SIZE 512
#define MAX_ERRNO 4095

/* How to get from a pointer to the name behind it. */
enum fetch_kind {
	FETCH_NOTHING,
	FETCH_STRING,
	FETCH_FILE,
	FETCH_PATH,
	FETCH_DENTRY,
	FETCH_FILENAME,
	FETCH_RECIPE, /* and those after it: some members of a structure, which the agent spells */
	FETCH_KINDS = 32
};

/* The positive errno in the bits `mask` of a return register, or 0. */
static inline __attribute__((always_inline)) int errno_in(__u64 word, __u64 mask)
{
	return (word & mask) > mask / 2 && (-word & mask) <= MAX_ERRNO ? (int)(-word & mask) : 0;
}
