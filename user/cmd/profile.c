/* bpfgraph profile. */
#include "cmd/commands.h"
#include "cmd/option_table.h"
#include "cmd/pipeline.h"
#include "output/profile_table.h"

struct profile_options {
	enum profile_order order;
	bool json;
	bool by_container;
};

struct profile_sink {
	struct step_sink sink;
	struct pipeline *pipeline;
	struct profile profile;
};

static void put_step(struct step_sink *sink, const struct step *step)
{
	struct profile_sink *self = container_of(sink, struct profile_sink, sink);

	profile_put(&self->profile, step);
	if (step->kind != STEP_END)
		return;

	const struct pipeline *pipeline = self->pipeline;
	const struct profile_options *own = pipeline->options->own;
	struct coverage *coverage = &self->profile.coverage;
	bool counts_only = coverage_lacks_durations(coverage);

	if (counts_only)
		notice("the trace has no durations, so there are only counts");
	coverage_add_totals(coverage, pipeline->totals);
	profile_sort(&self->profile, counts_only && own->order != BY_NAME ? BY_COUNT : own->order);
	(own->json ? profile_print_json : profile_print_table)(pipeline->writer, &self->profile,
							       pipeline->info->has_retvals);
}

static void destroy(struct step_sink *sink)
{
	struct profile_sink *self = container_of(sink, struct profile_sink, sink);

	profile_deinit(&self->profile);
	free(self);
}

static struct step_sink *create_sink(struct pipeline *pipeline)
{
	struct profile_sink *self = NEW(struct profile_sink);

	self->sink = (struct step_sink){ put_step, destroy };
	self->pipeline = pipeline;
	self->profile.by_container =
		((struct profile_options *)pipeline->options->own)->by_container;
	pipeline->skips_values = true;
	return &self->sink;
}

static int run_profile(struct options *options)
{
	options->live.collector.cgroups = ((struct profile_options *)options->own)->by_container;
	return pipeline_run(options, create_sink);
}

static int set_order(void *field, const char *text)
{
	static const char *const words[] = {
		[BY_TOTAL] = "total", [BY_SELF] = "self",   [BY_AVERAGE] = "avg",
		[BY_MAX] = "max",     [BY_COUNT] = "count", [BY_NAME] = "name",
	};

	return option_word(field, text, words, ARRAY_SIZE(words));
}

#define AT(member) offsetof(struct profile_options, member)

static const struct option_spec own_options[] = {
	OPTION_HEADING("The table"),
	{ "sort", 's', "KEY", 0, set_order, AT(order),
	  "total (the default), self, avg, max, count or name",
	  "total, self, avg, max, count or name" },
	{ "by", 0, "KEY", 0, option_by_container, AT(by_container),
	  "container: a row for each container and function", "container" },
	OPTION_FLAG("json", 0, 0, AT(json), "print an array of objects, with times in ns"),
	{},
};

const struct subcommand profile_command = {
	.name = "profile",
	.usage = "profile [OPTION]... [-i FILE | -- COMMAND...]",
	.summary = "Print each function's count, total and self time, and percentiles",
	.groups = OPTIONS_FOR_TRACING | OPTIONS_INPUT,
	.runs_programs = true,
	.run = run_profile,
	.own_options = own_options,
	.own_size = sizeof(struct profile_options),
};
