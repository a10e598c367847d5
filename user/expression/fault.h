/* What is wrong with an expression, and where. */
#pragma once

#include "base/alloc.h"

/* All zeroes is nothing wrong. Free `message`. */
struct fault {
	char *message;
	uint16_t at; /* in the expression's text */
};

/* Does nothing if there is a fault already. Returns NULL. */
void *fault_set(struct fault *fault, size_t at, const char *format, ...) PRINTF(3);

/* Logs the fault, and points at its column in `text`. Returns -EINVAL. */
int fault_report(const struct fault *fault, const char *option, const char *text);
