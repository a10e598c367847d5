/* The command line: one set of options, of which each command takes a part. */
#pragma once

#include <stdio.h>

#include "capture/live.h"
#include "output/graph_line.h"
#include "stack/reconstructor.h"
#include "stack/root_gate.h"

#define STATUS_FAILURE 2

/* Which commands take an option. */
enum {
	FOR_TRACE = 1 << 0,
	FOR_LIST = 1 << 1,
	FOR_DOCTOR = 1 << 2,
};

enum tracer { TRACER_DEFAULT, TRACER_GRAPH, TRACER_FUNCTION };

struct options {
	struct live_options live;
	char **operands; /* what follows the options; NULL if nothing does */
	const char *output;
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
	unsigned int options; /* one of the FOR_ values */
	bool runs_programs; /* its operands are a command line, so options end where they begin */
	int (*run)(struct options *options); /* returns the exit status */
};

/* `argv[0]` is the command's name. Logs. Call options_deinit() whatever the result. */
int options_init(struct options *options, const struct subcommand *command, int argc, char **argv);
void options_deinit(struct options *options);

void options_print_help(FILE *out, const struct subcommand *command);
