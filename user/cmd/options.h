/* The command line: one set of options, of which each command takes a part. */
#pragma once

#include <stdio.h>

#include "capture/live.h"
#include "output/graph_line.h"
#include "stack/reconstructor.h"
#include "stack/root_gate.h"

#define STATUS_FAILURE 2

/* The groups of options that commands share. */
enum {
	OPTIONS_GENERAL = 1 << 0, /* every command takes these */
	OPTIONS_DWARF = 1 << 1,
	OPTIONS_FILTER = 1 << 2, /* functions, tasks, roots and values: live or from a file */
	OPTIONS_LIVE = 1 << 3,
	OPTIONS_ATTACH = 1 << 4,
	OPTIONS_INPUT = 1 << 5,
	OPTIONS_GRAPH = 1 << 6,
	OPTIONS_LINES = 1 << 7,
	OPTIONS_RECORDING = 1 << 8,
	OPTIONS_ALSO_RECORD = 1 << 9,
};

#define OPTIONS_FOR_FILES (OPTIONS_DWARF | OPTIONS_FILTER | OPTIONS_INPUT)
#define OPTIONS_FOR_TRACING (OPTIONS_DWARF | OPTIONS_FILTER | OPTIONS_LIVE | OPTIONS_ATTACH)

enum tracer { TRACER_DEFAULT, TRACER_GRAPH, TRACER_FUNCTION };

struct options {
	struct live_options live;
	char **operands; /* what follows the options; NULL if nothing does */
	void *own; /* the values of the command's own options, zeroed at first */
	const char *input;
	const char *output;
	const char *record;
	uint64_t max_size;
	uint64_t skip_until; /* in a file, graphs that begin before this time are dropped */
	ARRAY(size_t) given; /* the offsets of the members that the command line set */
	bool shows_nothing;
	bool help;
	bool inherit;
	bool dry_run;
	bool list_functions;

	/* What is shown. */
	enum tracer tracer;
	struct value_style values;
	struct root_test root_test;
	uint64_t threshold;
	bool by_task;
	bool containers;
	bool stack;
	bool srcline;
	bool full_source_path;
	bool verbose_columns;
	bool tail;
	bool no_duration;
	bool retaddr;
	bool call_graph;
	bool irq_info;
};

struct subcommand {
	const char *name;
	const char *usage;
	const char *summary;
	unsigned int groups; /* OPTIONS_ values */
	bool runs_programs; /* its operands are a command line, so options end where they begin */
	bool left_out; /* of this build; run() says so, whatever the options, and gets NULL */
	int (*run)(struct options *options); /* returns the exit status */
	/* May be NULL. A letter here hides the same letter in a group. */
	const struct option_spec *own_options;
	size_t own_size;
};

/* `argv[0]` is the command's name. Logs. Call options_deinit() whatever the result. */
int options_init(struct options *options, const struct subcommand *command, int argc, char **argv);
void options_deinit(struct options *options);

bool option_is_given(const struct options *options, size_t offset);
#define OPTION_GIVEN(values, member) option_is_given(values, offsetof(struct options, member))

void options_print_help(FILE *out, const struct subcommand *command);
