/* Builds the text of values in a buffer. What does not fit ends in "...". */
#pragma once

#include "base/common.h"

struct text {
	char *at;
	char *end; /* where the NUL of a full buffer goes */
};

void text_add(struct text *text, const char *string);
void text_format(struct text *text, const char *format, ...) PRINTF(2);

/* Escapes as C does whatever is not printable, and any quote or backslash. */
void text_add_escaped(struct text *text, const char *string, bool in_quotes);
