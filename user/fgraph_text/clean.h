/* Undoes what mailers, editors and terminals do to a line of text. */
#pragma once

#include "base/common.h"

#define LINE_LIMIT 65536
#define TAB_STOP 8
#define CLEAN_LINE_SIZE(length) (TAB_STOP * (length) + 1)

/*
 * Copies a line into CLEAN_LINE_SIZE() bytes, without quoting, byte-order marks,
 * tabs, no-break spaces, colour, and blanks or a CR at the end.
 */
void line_clean(char *out, const char *text, size_t length);
