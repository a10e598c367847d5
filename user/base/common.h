/* The parts of the C library, and the compiler's extensions, that nearly every file uses. */
#pragma once

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define cleanup(function) __attribute__((cleanup(function)))
#define PRINTF(n) __attribute__((format(printf, n, (n) + 1)))
/* Keeps a rare path out of a function that runs for every event, so that it stays small. */
#define out_of_line __attribute__((noinline))
#define in_line inline __attribute__((always_inline))
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* For sorting: the larger comes first. */
static inline int descending(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

/* Where `word` is among `count` words, some of which may be NULL; or -1. */
static inline int text_index(const char *word, const char *const *words, size_t count)
{
	while (count && (!words[count - 1] || strcmp(word, words[count - 1]) != 0))
		count--;
	return (int)count - 1;
}

#define index_in(word, words) text_index(word, words, ARRAY_SIZE(words))
