/* The table of options, which feeds both the parser and --help. */
#pragma once

#include "cmd/options.h"

struct option_spec {
	const char *name; /* NULL in a heading, whose text is `help` */
	char letter;
	const char *value; /* NULL for a flag; "[=NAME]" if the value may be left out */
	unsigned int commands;
	/* `field` is at `offset` in struct options. Returns -EINVAL unlogged if `expected` is set.
	 */
	int (*parse)(void *field, const char *text);
	size_t offset;
	const char *help;
	const char *expected;
	const struct option_spec *parts; /* of a value such as "a,b=1" */
};

/* Ends with an entry that has no help. */
extern const struct option_spec option_table[];
