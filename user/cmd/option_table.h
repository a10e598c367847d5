/* The table of options, which feeds both the parser and --help. */
#pragma once

#include "cmd/options.h"

struct option_spec {
	const char *name; /* NULL in a heading, whose text is `help` */
	char letter;
	const char *value; /* NULL for a flag; "[=NAME]" if the value may be left out */
	unsigned int group; /* an OPTIONS_ value; unused among parts and a command's own options */
	/*
	 * `field` is at `offset` in struct options, or in options->own for a command's own option.
	 * A failure is -EINVAL and unlogged if `expected` is set, and logged otherwise.
	 */
	int (*parse)(void *field, const char *text);
	size_t offset;
	const char *help;
	const char *expected;
	const struct option_spec *parts; /* of a value such as "a,b=1" */
};

/* Ends with an entry that has no help. */
extern const struct option_spec option_table[];

#define OPTION_HEADING(text)   \
	{                      \
		.help = (text) \
	}
#define OPTION_FLAG(name, letter, group, offset, help)                         \
	{                                                                      \
		name, letter, NULL, group, option_flag, offset, help, "0 or 1" \
	}

/* Parsers for a bool and for a string. */
int option_flag(void *field, const char *text);
int option_text(void *field, const char *text);

/* For a uint64_t: a time above 0, in seconds unless it has a unit; a size that fits a recording. */
int option_seconds(void *field, const char *text);
int option_recording_size(void *field, const char *text);

/* Sets a bool for the word "container". */
int option_by_container(void *field, const char *text);

/* To build parsers from. option_word() stores the index of `text` among `words`, in an enum. */
int option_count(uint32_t *field, const char *text, uint32_t least, uint32_t most);
int option_word(unsigned int *field, const char *text, const char *const *words, size_t count);
