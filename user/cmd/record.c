/* bpfgraph record. */
#include "cmd/commands.h"

#define RECORD_OPTIONS                                                                             \
	(OPTIONS_FOR_TRACING | OPTIONS_INPUT | OPTIONS_GRAPH | OPTIONS_LINES | OPTIONS_RECORDING | \
	 OPTIONS_BY | OPTIONS_FLIGHT)

static void ignore_step(struct step_sink *sink, const struct step *step)
{
}

/* The calls are still rebuilt, for the closing count. */
static struct step_sink *create_no_output(struct pipeline *pipeline)
{
	return NEW_WITH(struct step_sink, ignore_step, step_sink_free);
}

static int complete_record(struct command_line *line)
{
	struct files *files = &line->request.files;

	if (!files->output)
		return fail(EINVAL, "record needs a file to write: -o FILE");
	if (files->last && strcmp(files->output, "-") == 0)
		return fail(EINVAL, "--last names its snapshots after -o, so that must be a file");
	line->request.live.takes_snapshots = files->last;
	files->record = line->request.dry_run ? NULL : files->output;
	files->output = line->request.dry_run ? NULL : "/dev/null";
	line->request.shown = SHOWS_NOTHING;
	return 0;
}

static int run_record(const struct command_line *line)
{
	return pipeline_run(&line->request, create_no_output, NULL);
}

const struct subcommand record_command = {
	.name = "record",
	.usage = "record -o FILE [OPTION]... [-- COMMAND...]",
	.summary = "Save a trace to read later, anywhere, without privilege",
	.groups = RECORD_OPTIONS,
	.runs_programs = true,
	.complete = complete_record,
	.run = run_record,
};
