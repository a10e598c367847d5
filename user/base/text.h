/* Makes untrusted text safe to print, and compares and hashes names. */
#pragma once

#include "base/common.h"

/*
 * The length of the character at `text`, or 0 if it is a control character, changes the direction
 * of writing, or is not valid UTF-8.
 */
size_t text_printable_length(const char *text, size_t length);

/* Replaces each byte that is not part of a printable character with '?'. */
void text_make_printable(char *text, size_t length);

/* The edit distance between two names, or more than `limit` if it is beyond that. */
unsigned int text_distance(const char *a, const char *b, unsigned int limit);

uint64_t text_hash(const char *text, size_t length);
