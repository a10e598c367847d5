/* A parsed command line. There is one set of line, of which each command takes a part. */
#pragma once

#include "pipeline/pipeline.h"

/* The groups of options. A command takes a group only if it can act on every option in it. */
enum {
	OPTIONS_GENERAL = 1 << 0, /* every command takes these */
	OPTIONS_FUNCTIONS = 1 << 1,
	OPTIONS_SCOPE = 1 << 2, /* which tasks, times and depths */
	OPTIONS_INHERIT = 1 << 3,
	OPTIONS_ROOT_TESTS = 1 << 4,
	OPTIONS_THRESH = 1 << 5,
	OPTIONS_SLEEP = 1 << 6,
	OPTIONS_RETVAL = 1 << 7,
	OPTIONS_VALUES = 1 << 8,
	OPTIONS_COLUMNS = 1 << 9,
	OPTIONS_PRINTING = 1 << 10,
	OPTIONS_LISTING = 1 << 11,
	OPTIONS_INLINE = 1 << 12,
	OPTIONS_NO_INLINE = 1 << 13,
	OPTIONS_LINES = 1 << 14,
	OPTIONS_PLAN = 1 << 15, /* what a live trace attaches, and its rings */
	OPTIONS_SESSION = 1 << 16, /* how a live trace proceeds */
	OPTIONS_ATTACH = 1 << 17,
	OPTIONS_INPUT = 1 << 18,
	OPTIONS_RECORDING = 1 << 19,
	OPTIONS_ALSO_RECORD = 1 << 20,
	OPTIONS_LABELS = 1 << 21,
	OPTIONS_WHERE = 1 << 22,
	OPTIONS_COUNT = 1 << 23,
	OPTIONS_BY = 1 << 24,
	OPTIONS_FLIGHT = 1 << 25,
	/* No group: perf ftrace has this option, and accepts it even where it does nothing. */
	OPTIONS_PERF = 1 << 30,
};

#define OPTIONS_DWARF (OPTIONS_INLINE | OPTIONS_NO_INLINE)
#define OPTIONS_FILTER                                                              \
	(OPTIONS_FUNCTIONS | OPTIONS_SCOPE | OPTIONS_INHERIT | OPTIONS_ROOT_TESTS | \
	 OPTIONS_WHERE | OPTIONS_COUNT | OPTIONS_THRESH | OPTIONS_SLEEP)
#define OPTIONS_LIVE (OPTIONS_PLAN | OPTIONS_SESSION)
#define OPTIONS_SHOWN (OPTIONS_RETVAL | OPTIONS_VALUES | OPTIONS_LABELS | OPTIONS_COLUMNS)
#define OPTIONS_GRAPH (OPTIONS_SHOWN | OPTIONS_PRINTING | OPTIONS_LISTING)
#define OPTIONS_FOR_FILES                                                                   \
	(OPTIONS_DWARF | OPTIONS_FILTER | OPTIONS_INPUT | OPTIONS_RETVAL | OPTIONS_VALUES | \
	 OPTIONS_LABELS)
#define OPTIONS_FOR_TRACING \
	(OPTIONS_DWARF | OPTIONS_FILTER | OPTIONS_LIVE | OPTIONS_ATTACH | OPTIONS_RETVAL)

/* An option on the command line, or a part of one such as --graph-opts. */
struct given_option {
	const char *name;
	char *spelling; /* for messages */
	char *value; /* "" if it takes none; NULL if it was turned off */
	unsigned int group; /* 0 for a command's own */

	bool excused; /* perf would accept it whatever else is given */
};

struct command_line {
	const struct subcommand *command;
	struct request request;
	char **operands; /* what follows the options; NULL if nothing does */
	void *own; /* the values of the command's own options, zeroed at first */
	ARRAY(struct given_option) given;
	bool help, verbose;
	const char *list_functions; /* what -F was given; NULL without -F */
};

struct subcommand {
	const char *name;
	const char *usage;
	const char *summary;
	unsigned int groups; /* OPTIONS_ values */
	bool runs_programs; /* its operands are a command line, so options end where they begin */
	bool like_perf; /* it was named after "ftrace" */
	bool left_out; /* of this build; run() says so, whatever the options, and gets NULL */
	/* May be NULL. Ends the parsing: checks the usage, and adds what the command implies. */
	int (*complete)(struct command_line *line);
	int (*run)(const struct command_line *line); /* returns the exit status */
	/* May be NULL. A letter here hides the same letter in a group. */
	const struct option_spec *own_options;
	size_t own_size;
};
