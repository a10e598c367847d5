/* bpfgraph record. */
#include "cmd/commands.h"
#include "cmd/pipeline.h"

static void ignore_step(struct step_sink *sink, const struct step *step)
{
}

static void ignore_destroy(struct step_sink *sink)
{
}

/* The calls are still rebuilt, for the closing count. */
static struct step_sink *create_no_output(struct pipeline *pipeline)
{
	static struct step_sink nowhere = { ignore_step, ignore_destroy };

	return &nowhere;
}

static int run_record(struct options *options)
{
	if (!options->output) {
		notice("record needs a file to write: -o FILE");
		return STATUS_FAILURE;
	}
	if (!options->dry_run) {
		options->record = options->output;
		options->output = "/dev/null";
	}
	options->shows_nothing = true;
	return pipeline_run(options, create_no_output);
}

const struct subcommand record_command = {
	.name = "record",
	.usage = "record -o FILE [OPTION]... [-- COMMAND...]",
	.summary = "Save a trace to read later, anywhere, without privilege",
	.groups = OPTIONS_FOR_TRACING | OPTIONS_INPUT | OPTIONS_GRAPH | OPTIONS_LINES |
		  OPTIONS_RECORDING,
	.runs_programs = true,
	.run = run_record,
};
