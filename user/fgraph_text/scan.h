/* Small steps through a line. Each advances `*at` only if it succeeds. */
#pragma once

#include "base/alloc.h"

static inline bool is_digit(char c)
{
	return (unsigned int)(c - '0') < 10;
}

static inline char *skip_blanks(char *at)
{
	while (*at == ' ')
		at++;
	return at;
}

static in_line bool take(char **at, const char *literal)
{
	bool present = **at == *literal && strncmp(*at, literal, strlen(literal)) == 0;

	*at += present ? strlen(literal) : 0;
	return present;
}

/* Up to 15 digits, so that a count of microseconds still fits in nanoseconds. */
static inline bool take_number(char **at, uint64_t *number)
{
	char *digit = *at;

	for (*number = 0; is_digit(*digit) && digit < *at + 15; digit++)
		*number = *number * 10 + (*digit - '0');
	if (digit == *at || is_digit(*digit))
		return false;
	*at = digit;
	return true;
}
