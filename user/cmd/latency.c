/* bpfgraph latency. */
#include "cmd/analysis_sink.h"
#include "cmd/commands.h"
#include "output/latency_table.h"

struct latency_options {
	bool nanoseconds;
	bool hide_empty;
	bool use_bpf;
	uint32_t range, least, most; /* in units; 0 if not given */
	struct latency latency;
};

static void put_step(void *own, const struct step *step)
{
	latency_put(&((struct latency_options *)own)->latency, step);
}

static void print_latency(void *context, struct pipeline *pipeline)
{
	struct latency_options *own = context;
	const struct histogram *histogram = &own->latency.histogram;
	struct coverage *coverage = &own->latency.coverage;

	if (coverage_lacks_durations(coverage)) {
		pipeline->error =
			fail(ENODATA, "the trace has no durations; trace without noduration");
		return;
	}
	coverage->calls = histogram->count;
	coverage->totals = *pipeline->totals;
	if (pipeline->request->live.collector.histogram)
		coverage->incomplete = histogram->unfinished + coverage->totals.lost[LOSS_NO_EXIT];
	latency_print(pipeline->writer, &own->latency, own->hide_empty);
}

static struct step_sink *create_sink(struct pipeline *pipeline)
{
	((struct latency_options *)pipeline->context)->latency.grouping =
		pipeline_grouping(pipeline);
	return analysis_sink_create(pipeline, put_step, print_latency);
}

static int lay_out_buckets(struct latency_options *own)
{
	struct bucket_layout *layout = &own->latency.histogram.layout;

	*layout = (struct bucket_layout){ .unit = own->nanoseconds ? 1 : NS_PER_US,
					  .range = own->range,
					  .least = own->least ?: own->range,
					  .count = DEFAULT_BUCKETS };
	if (!own->range && (own->least || own->most))
		return fail(EINVAL, "--min-latency and --max-latency need --bucket-range");
	if (!own->most)
		return 0;
	if (own->most <= layout->least)
		return fail(EINVAL, "--max-latency must be above --min-latency, which is %llu",
			    layout->least);
	/* There is one more for what is below the range, and one for what is above. */
	layout->count = howmany(own->most - layout->least, layout->range) + 2;
	if (layout->count > MAX_BUCKETS)
		return fail(EINVAL,
			    "that makes %llu buckets, and the most is %d; raise --bucket-range",
			    layout->count, MAX_BUCKETS);
	return 0;
}

static int complete_latency(struct command_line *line)
{
	struct latency_options *own = line->own;
	struct latency *latency = &own->latency;
	struct request *request = &line->request;
	struct view *view = &request->view;
	const struct expressions *asked = &request->expressions;

	/* perf takes 0 for no range. */
	if (option_value(line, "bucket-range") && !own->range && !line->command->like_perf)
		return fail(EINVAL, "--bucket-range must be a whole number above 0");
	if (!request->functions.traced.count)
		return fail(EINVAL, "'latency' needs the function to measure: give -T FUNCTION");
	/* Inline frames have no durations, so DWARF would only slow the start. */
	view->debug.mode = INLINE_OFF;
	/* The kernel counts each call as it returns, unless its root's end or the agent has a say.
	 */
	if (!request->files.input && !request->live.learn && !request->count && !view->threshold &&
	    !root_test_is_set(&view->root_test) &&
	    !(request->functions.roots.count && expressions_need_exit(asked))) {
		request->live.collector.no_records = true;
		request->live.collector.histogram = &latency->histogram;
		request->live.collector.groups =
			asked->by || asked->by_container ? &latency->groups : NULL;
	}
	return lay_out_buckets(own);
}

static int run_latency(const struct command_line *line)
{
	struct latency *latency = &((struct latency_options *)line->own)->latency;

	latency->measured = &line->request.functions.traced;
	latency->histogram.buckets = must_alloc(latency->histogram.layout.count, sizeof(uint64_t));

	int status = pipeline_run(&line->request, create_sink, line->own);

	latency_deinit(latency);
	return status;
}

#define AT(member) offsetof(struct latency_options, member)
#define UNITS "a whole number of microseconds, or of nanoseconds with -n"

/* clang-format off */
static const struct option_spec own_options[] = {
	OPTION_HEADING("The histogram"),
	OPTION_FLAG("use-nsec", 'n', 0, AT(nanoseconds), "count in nanoseconds, not microseconds"),
	{ "bucket-range", 0, "N", 0, NULL, AT(range),
	  "buckets N wide, instead of doubling ones", UNITS, .most = UINT32_MAX },
	{ "min-latency", 0, "N", 0, NULL, AT(least),
	  "where the first of them ends (the range)", UNITS, .most = UINT32_MAX },
	{ "max-latency", 0, "N", 0, NULL, AT(most),
	  "where the last of them begins (after 20 ranges)", UNITS, .most = UINT32_MAX },
	OPTION_FLAG("hide-empty", 0, 0, AT(hide_empty), "leave out empty buckets"),
	OPTION_FLAG("use-bpf", 'b', 0, AT(use_bpf), "as in perf; it is always so"),
	{},
};
/* clang-format on */

const struct subcommand latency_command = {
	.name = "latency",
	.usage = "latency -T FUNCTION [OPTION]... [-i FILE | -- COMMAND...]",
	.summary = "Print a histogram of how long a function's calls take",
	.groups = OPTIONS_FILTER | OPTIONS_NO_INLINE | OPTIONS_LIVE | OPTIONS_ATTACH |
		  OPTIONS_INPUT | OPTIONS_BY,
	.runs_programs = true,
	.complete = complete_latency,
	.run = run_latency,
	.own_options = own_options,
	.own_size = sizeof(struct latency_options),
};
