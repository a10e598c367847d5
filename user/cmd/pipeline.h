/* Joins a source, the reconstructor and the stages that the options ask for to a command's sink. */
#pragma once

#include "cmd/source.h"

struct pipeline {
	const struct options *options;
	const struct trace_info *info;
	struct code *code; /* owns all that steps point to */
	struct writer *writer; /* for -o, or standard output */
	const struct totals *totals; /* final at STEP_END */
	/* A sink that prints no values sets this: formatting them would take most of its time. */
	bool skips_values;
	int error; /* a sink that fails logs why, and sets this to a negative errno */
};

/* A sink writes its result when it gets STEP_END. Returns NULL after setting `pipeline->error`. */
typedef struct step_sink *sink_factory(struct pipeline *pipeline);

/*
 * Runs a whole command: opens the source and the output, sends the steps, and prints the closing
 * count of calls and losses. Returns the exit status.
 */
int pipeline_run(struct options *options, sink_factory *create_sink);

/* Refuses an -o that names the input. Logs. */
int pipeline_check_output(const struct source *source);

/* For a command that drives a source itself. Takes over `sink`. */
struct reconstructor *pipeline_assemble(const struct options *options, struct step_sink *sink,
					struct root_totals *roots);
void pipeline_print_totals(const struct options *options, const struct totals *totals,
			   const struct root_totals *roots);
