/* bpfgraph profile. */
#include "cmd/analysis_sink.h"
#include "cmd/commands.h"
#include "output/profile_table.h"

struct profile_options {
	enum profile_order order;
	bool json;
	struct profile profile;
};

static void put_step(void *own, const struct step *step)
{
	profile_put(&((struct profile_options *)own)->profile, step);
}

static void print_profile(void *context, struct pipeline *pipeline)
{
	struct profile_options *own = context;
	struct profile *profile = &own->profile;
	bool counts_only = coverage_lacks_durations(&profile->coverage);
	bool errors = pipeline->source->info.supplies & HAS_RETVALS;

	if (counts_only)
		notice("the trace has no durations, so there are only counts");
	profile->coverage.totals = *pipeline->totals;
	profile_sort(profile, counts_only && own->order != BY_NAME ? BY_COUNT : own->order);
	(own->json ? profile_print_json : profile_print_table)(pipeline->writer, profile, errors);
}

static struct step_sink *create_sink(struct pipeline *pipeline)
{
	((struct profile_options *)pipeline->context)->profile.grouping =
		pipeline_grouping(pipeline);
	return analysis_sink_create(pipeline, put_step, print_profile);
}

static int complete_profile(struct command_line *line)
{
	struct request *request = &line->request;

	/* Given no function, perf profiles them all. */
	if (line->command->like_perf && !request->files.input &&
	    !filters_choose_functions(&request->functions))
		return patterns_add(&request->functions.traced, "*");
	return 0;
}

static int run_profile(const struct command_line *line)
{
	int status = pipeline_run(&line->request, create_sink, line->own);

	profile_deinit(&((struct profile_options *)line->own)->profile);
	return status;
}

static const char *const orders[] = {
	[BY_TOTAL] = "total", [BY_SELF] = "self",   [BY_AVERAGE] = "avg",
	[BY_MAX] = "max",     [BY_COUNT] = "count", [BY_NAME] = "name",
};

#define AT(member) offsetof(struct profile_options, member)

static const struct option_spec own_options[] = {
	OPTION_HEADING("The table"),
	{ "sort", 's', "KEY", 0, NULL, AT(order),
	  "total (the default), self, avg, max, count or name",
	  "total, self, avg, max, count or name", WORDS(orders) },
	OPTION_FLAG("json", 0, 0, AT(json), "print an array of objects, with times in ns"),
	{},
};

const struct subcommand profile_command = {
	.name = "profile",
	.usage = "profile [OPTION]... [-i FILE | -- COMMAND...]",
	.summary = "Print each function's count, total and self time, and percentiles",
	.groups = OPTIONS_FOR_TRACING | OPTIONS_INPUT | OPTIONS_BY,
	.runs_programs = true,
	.complete = complete_profile,
	.run = run_profile,
	.own_options = own_options,
	.own_size = sizeof(struct profile_options),
};
