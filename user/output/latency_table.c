/* Prints a histogram in the layout of perf ftrace latency. */
#include "output/latency_table.h"

#define BAR "##############################################"
#define BAR_WIDTH ((int)sizeof(BAR) - 1)
#define BOUND_SIZE 24

static const char *const units[] = { "ns", "us", "ms", "s" };

/* In units. */
static uint64_t lower_bound(const struct bucket_layout *layout, uint64_t bucket)
{
	if (!bucket)
		return 0;
	return layout->range ? layout->least + (bucket - 1) * layout->range :
			       UINT64_C(1) << (bucket - 1);
}

/* Doubling buckets pass to the next unit at 1024, as in perf, so there "1 ms" is 1024 us. */
static void put_bounds(struct writer *writer, const struct bucket_layout *layout, uint64_t bucket)
{
	uint64_t bounds[] = { lower_bound(layout, bucket), lower_bound(layout, bucket + 1) };
	char text[2][BOUND_SIZE] = { "", "... " };
	size_t unit = layout->unit > 1;
	/* Two decimals of the next unit must be enough to tell the bounds. */
	bool decimals =
		layout->range && bounds[0] >= 1000 && !(bounds[0] % 10) && !(bounds[1] % 10);

	for (; !layout->range && bounds[0] >= 1024; unit++) {
		bounds[0] /= 1024;
		bounds[1] /= 1024;
	}
	for (int i = 0; i < (bucket + 1 < layout->count ? 2 : 1); i++) {
		if (decimals)
			snprintf(text[i], BOUND_SIZE, "%.2f", (double)bounds[i] / 1000);
		else
			snprintf(text[i], BOUND_SIZE, "%" PRIu64, bounds[i]);
	}
	writer_format(writer, "  %4s - %4s %2s", text[0], text[1], units[unit + decimals]);
}

static void put_statistics(struct writer *writer, const struct histogram *histogram)
{
	uint64_t unit = histogram->layout.unit;
	const struct {
		const char *name;
		uint64_t value;
	} rows[] = {
		{ "total time", histogram->total / unit },
		{ "avg time", histogram->total / histogram->count / unit },
		{ "max time", histogram->most / unit },
		{ "min time", histogram->least / unit },
		{ "count", histogram->count },
	};

	writer_format(writer, "\n# statistics  (in %sec)\n", units[unit > 1]);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		writer_format(writer, "%12s: %20" PRIu64 "\n", rows[i].name, rows[i].value);
}

static void print_histogram(struct writer *writer, const struct histogram *histogram,
			    bool hide_empty)
{
	if (!histogram->count) {
		writer_puts(writer, "No data found\n");
		return;
	}
	writer_format(writer, "# %14s | %10s | %-*s |\n", "  DURATION    ", "COUNT", BAR_WIDTH,
		      "GRAPH");
	for (uint64_t bucket = 0; bucket < histogram->layout.count; bucket++) {
		uint64_t count = histogram->buckets[bucket];

		if (hide_empty && !count)
			continue;
		put_bounds(writer, &histogram->layout, bucket);
		writer_format(writer, " | %10" PRIu64 " | %-*.*s |\n", count, BAR_WIDTH,
			      (int)(count * BAR_WIDTH / histogram->count), BAR);
	}
	put_statistics(writer, histogram);
}

void latency_print(struct writer *writer, const struct latency *latency, bool hide_empty)
{
	array_each(each, &latency->groups) {
		writer_format(writer, "%s# %s: %s\n", each == latency->groups.at ? "" : "\n",
			      latency->grouping.title, each->group->label);
		print_histogram(writer, &each->histogram, hide_empty);
	}
	if (!latency->groups.count)
		print_histogram(writer, &latency->histogram, hide_empty);
	coverage_print_gaps(writer, &latency->coverage);
}
