/* bpfgraph latency. */

#include "analysis/coverage.h"
#include "base/clock.h"
#include "base/text.h"
#include "cmd/commands.h"
#include "cmd/option_table.h"
#include "cmd/pipeline.h"
#include "output/latency_table.h"

struct latency {
	bool nanoseconds;
	bool hide_empty;
	bool use_bpf;
	bool by_container;
	uint32_t range, least, most; /* in units; 0 if not given */
	struct histogram histogram;
};

enum choice { CHOICE_UNKNOWN, CHOICE_MEASURED, CHOICE_IGNORED };

struct container_histogram {
	const char *label;
	struct histogram histogram;
};

struct latency_sink {
	struct step_sink sink;
	struct pipeline *pipeline;
	struct latency *latency;
	struct coverage coverage;
	ARRAY(uint8_t) choices; /* by function id */
	ARRAY(struct container_histogram *) containers;
	struct map by_label;
};

/* The roots that -G names come through the filter too. */
static bool is_measured(struct latency_sink *self, const struct function *function)
{
	uint8_t *choice = array_item(&self->choices, function->id);

	if (*choice == CHOICE_UNKNOWN) {
		*choice = CHOICE_IGNORED;
		array_each(pattern, &self->pipeline->options->live.functions.traced) {
			if (pattern_covers(pattern, function->name, function->module))
				*choice = CHOICE_MEASURED;
		}
	}
	return *choice == CHOICE_MEASURED;
}

static struct histogram *histogram_of(struct latency_sink *self, const char *label)
{
	uint64_t key = text_hash(label, strlen(label));
	struct container_histogram *found;

	for (; (found = map_get(&self->by_label, key)); key++) {
		if (strcmp(found->label, label) == 0)
			return &found->histogram;
	}
	found = *array_add(&self->containers) = NEW(struct container_histogram);
	found->label = label;
	found->histogram.layout = self->latency->histogram.layout;
	map_put(&self->by_label, key, found);
	return &found->histogram;
}

static int by_total(const void *left, const void *right)
{
	const struct container_histogram *a = *(void *const *)left, *b = *(void *const *)right;

	return descending(a->histogram.total, b->histogram.total) ?: strcmp(a->label, b->label);
}

static void print_containers(struct latency_sink *self)
{
	struct writer *writer = self->pipeline->writer;

	qsort(self->containers.at, self->containers.count, sizeof(void *), by_total);
	array_each(each, &self->containers) {
		writer_format(writer, "%s# container: %s\n",
			      each == self->containers.at ? "" : "\n", (*each)->label);
		latency_print(writer, &(*each)->histogram, self->latency->hide_empty);
	}
}

static void finish(struct latency_sink *self)
{
	struct pipeline *pipeline = self->pipeline;
	const struct totals *totals = pipeline->totals;
	struct coverage *coverage = &self->coverage;

	if (coverage_lacks_durations(coverage)) {
		pipeline->error =
			fail(ENODATA, "the trace has no durations; trace without noduration");
		return;
	}
	coverage->calls = self->latency->histogram.count;
	if (pipeline->options->live.collector.histogram)
		coverage->incomplete = totals->unfinished + totals->lost[LOSS_NO_EXIT];
	coverage_add_totals(coverage, totals);
	if (self->containers.count)
		print_containers(self);
	else
		latency_print(pipeline->writer, &self->latency->histogram,
			      self->latency->hide_empty);
	coverage_print_gaps(pipeline->writer, coverage);
}

static void put_step(struct step_sink *sink, const struct step *step)
{
	struct latency_sink *self = container_of(sink, struct latency_sink, sink);

	if (step->kind == STEP_CLOSE && step->frame == FRAME_CALL &&
	    is_measured(self, step->function)) {
		coverage_add_close(&self->coverage, step);
		if (step->timed)
			histogram_add(&self->latency->histogram, step->duration);
		if (step->timed && self->latency->by_container)
			histogram_add(histogram_of(self, cgroup_label(step->at.task.cgroup)),
				      step->duration);
	} else if (step->kind == STEP_LOSS) {
		coverage_add_loss(&self->coverage, step);
	} else if (step->kind == STEP_END) {
		finish(self);
	}
}

static void destroy(struct step_sink *sink)
{
	struct latency_sink *self = container_of(sink, struct latency_sink, sink);

	free(self->choices.at);
	free(self->containers.at);
	map_deinit(&self->by_label, free);
	free(self);
}

static struct step_sink *create_sink(struct pipeline *pipeline)
{
	struct latency_sink *self = NEW(struct latency_sink);

	*self = (struct latency_sink){ { put_step, destroy }, pipeline, pipeline->options->own };
	pipeline->skips_values = true;
	return &self->sink;
}

static int lay_out_buckets(struct latency *latency)
{
	struct bucket_layout *layout = &latency->histogram.layout;

	*layout = (struct bucket_layout){ .unit = latency->nanoseconds ? 1 : NS_PER_US,
					  .range = latency->range,
					  .least = latency->least ?: latency->range,
					  .count = DEFAULT_BUCKETS };
	if (!latency->range && (latency->least || latency->most))
		return fail(EINVAL, "--min-latency and --max-latency need --bucket-range");
	if (!latency->most)
		return 0;
	if (latency->most <= layout->least)
		return fail(EINVAL, "--max-latency must be above --min-latency, which is %llu",
			    layout->least);
	/* There is one more for what is below the range, and one for what is above. */
	layout->count = howmany(latency->most - layout->least, layout->range) + 2;
	if (layout->count > MAX_BUCKETS)
		return fail(EINVAL,
			    "that makes %llu buckets, and the most is %d; raise --bucket-range",
			    layout->count, MAX_BUCKETS);
	return 0;
}

static int check_usage(const struct options *options)
{
	if (!options->live.functions.traced.count)
		return fail(EINVAL, "'latency' needs the function to measure: give -T FUNCTION");
	if (!options->input && (options->threshold || root_test_is_set(&options->root_test)))
		return fail(EINVAL, "the kernel counts every call, so --slower-than, --errors and "
				    "thresh= cannot apply; use 'bpfgraph record', and then -i");
	return 0;
}

static int run_latency(struct options *options)
{
	struct latency *latency = options->own;

	if (check_usage(options) || lay_out_buckets(latency))
		return STATUS_FAILURE;
	options->live.collector.cgroups = latency->by_container;
	if (!options->input && !latency->by_container)
		options->live.collector.histogram = &latency->histogram;
	/* Inline frames have no durations, so DWARF would only slow the start. */
	if (!OPTION_GIVEN(options, live.debug.mode))
		options->live.debug.mode = INLINE_OFF;
	return pipeline_run(options, create_sink);
}

static int set_units(void *field, const char *text)
{
	return option_count(field, text, 1, UINT32_MAX);
}

#define AT(member) offsetof(struct latency, member)
#define UNITS "a whole number of microseconds, or of nanoseconds with -n"

/* clang-format off */
static const struct option_spec own_options[] = {
	OPTION_HEADING("The histogram"),
	OPTION_FLAG("use-nsec", 'n', 0, AT(nanoseconds), "count in nanoseconds, not microseconds"),
	{ "bucket-range", 0, "N", 0, set_units, AT(range),
	  "buckets N wide, instead of doubling ones", UNITS },
	{ "min-latency", 0, "N", 0, set_units, AT(least),
	  "where the first of them ends (the range)", UNITS },
	{ "max-latency", 0, "N", 0, set_units, AT(most),
	  "where the last of them begins (after 20 ranges)", UNITS },
	{ "by", 0, "KEY", 0, option_by_container, AT(by_container),
	  "container: a histogram for each container", "container" },
	OPTION_FLAG("hide-empty", 0, 0, AT(hide_empty), "leave out empty buckets"),
	OPTION_FLAG("use-bpf", 'b', 0, AT(use_bpf), "as in perf; it is always so"),
	{},
};
/* clang-format on */

const struct subcommand latency_command = {
	.name = "latency",
	.usage = "latency -T FUNCTION [OPTION]... [-i FILE | -- COMMAND...]",
	.summary = "Print a histogram of how long a function's calls take",
	.groups = OPTIONS_FOR_TRACING | OPTIONS_INPUT,
	.runs_programs = true,
	.run = run_latency,
	.own_options = own_options,
	.own_size = sizeof(struct latency),
};
