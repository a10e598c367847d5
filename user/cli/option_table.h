/* The table of options, which feeds both the parser and --help. */
#pragma once

#include "cli/command_line.h"

struct option_spec {
	const char *name; /* NULL in a heading, whose text is `help` */
	char letter;
	const char *value; /* NULL for a flag; "[=NAME]" if the value may be left out */
	unsigned int group; /* an OPTIONS_ value, perhaps | OPTIONS_PERF; 0 for a command's own */
	/*
	 * `field` is at `offset` in struct command_line, or in line->own for a command's own
	 * option. A failure is -EINVAL and unlogged if `expected` is set, and logged otherwise.
	 */
	int (*parse)(void *field, const char *text);
	size_t offset;
	const char *help;
	const char *expected;
	const struct option_spec *parts; /* of a value such as "a,b=1" */
	/* Without `parse`, the field is one of these: */
	const char *const *words; /* an enum, the index of a word; there are `most` + 1 */
	uint64_t unit; /* a uint64_t time, in which a bare number counts, or NEEDS_UNIT */
	uint32_t least, most; /* a uint32_t within these; a time need only reach `least` */
};

#define NEEDS_UNIT UINT64_MAX
#define WORDS(list) .words = (list), .most = ARRAY_SIZE(list) - 1
#define CONSTANT(value) .least = (value), .most = (value) /* for an option without a value */
#define SECONDS .unit = NS_PER_SECOND, .least = 1

/* Ends with an entry that has no help. */
extern const struct option_spec option_table[];

#define OPTION_HEADING(text)   \
	{                      \
		.help = (text) \
	}
#define OPTION_FLAG(name, letter, group, offset, help)                           \
	{                                                                        \
		name, letter, NULL, group, option_flag, offset, help, "a number" \
	}

/* Sets the field from `text`, which is NULL if there is no value. */
int option_parse(const struct option_spec *spec, void *field, const char *text);

/* Parsers for a bool, a string, the size of a recording, and a bool for "container". */
int option_flag(void *field, const char *text);
int option_text(void *field, const char *text);
int option_recording_size(void *field, const char *text);
int option_by_container(void *field, const char *text);
