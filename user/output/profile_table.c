/* Prints a profile, as a table or as JSON. */
#include "output/profile_table.h"

#include "analysis/naming.h"
#include "output/json_stream.h"
#include "output/losses.h"

enum { TIMES = 6 };

static const struct {
	const char *title;
	const char *key;
} time_columns[TIMES] = {
	{ "Total (us)", "total_ns" }, { "Self (us)", "self_ns" }, { "Avg (us)", "avg_ns" },
	{ "p50 (us)", "p50_ns" },     { "p99 (us)", "p99_ns" },	  { "Max (us)", "max_ns" },
};

struct times {
	uint64_t at[TIMES];
};

static struct times times_of(const struct profile_row *row)
{
	const struct quantiles *durations = &row->durations;

	return (struct times){ { row->total, row->self, quantiles_mean(durations),
				 quantiles_percentile(durations, 50),
				 quantiles_percentile(durations, 99), durations->max } };
}

/* Wide enough for the longest time, which is some row's total. */
static int time_width(const struct profile *profile)
{
	uint64_t longest = 0;

	array_each(row, &profile->rows)
		longest = MAX(longest, (*row)->total);

	int width = snprintf(NULL, 0, " %" PRIu64 ".000", longest / NS_PER_US);

	return MAX(width, (int)strlen(" Total (us)"));
}

static const char *group_title(const struct profile *profile)
{
	return profile->grouping.by_container ? "Container" : profile->grouping.title ?: "";
}

static int group_width(const struct profile *profile)
{
	size_t width = strlen(group_title(profile));

	array_each(row, &profile->rows)
		width = MAX(width, (*row)->group ? strlen((*row)->group->label) : 0);
	return (int)width;
}

void profile_print_table(struct writer *writer, const struct profile *profile, bool errors)
{
	bool incomplete = profile->coverage.incomplete;
	int width = time_width(profile), label_width = group_width(profile);

	writer_puts(writer, "#");
	for (int i = 0; i < TIMES; i++)
		writer_format(writer, "%*s", width, time_columns[i].title);
	writer_format(writer, " %10s%s%s", "Count", errors ? "     Errors" : "",
		      incomplete ? " Incomplete" : "");
	if (profile->grouping.title)
		writer_format(writer, "   %-*s", label_width, group_title(profile));
	writer_puts(writer, "   Function\n");

	array_each(each, &profile->rows) {
		const struct profile_row *row = *each;
		struct times times = times_of(row);

		writer_puts(writer, " ");
		for (int i = 0; i < TIMES; i++) {
			if (row->durations.count)
				writer_format(writer, "%*" PRIu64 ".%03" PRIu64, width - 4,
					      times.at[i] / NS_PER_US, times.at[i] % NS_PER_US);
			else
				writer_format(writer, "%*s", width, "-");
		}
		writer_format(writer, " %10" PRIu64, row->count);
		if (errors && row->kind == FRAME_CALL)
			writer_format(writer, " %10" PRIu64, row->errors);
		else if (errors)
			writer_format(writer, " %10s", "-");
		if (incomplete)
			writer_format(writer, " %10" PRIu64, row->incomplete);
		if (row->group)
			writer_format(writer, "   %-*s", label_width, row->group->label);
		writer_format(writer, "   %s%s\n", row->function->label, frame_marks[row->kind]);
	}
	coverage_print_gaps(writer, &profile->coverage);
}

static void put_figure(struct writer *writer, const char *key, uint64_t number, bool known)
{
	if (known)
		writer_format(writer, ",\"%s\":%" PRIu64, key, number);
	else
		writer_format(writer, ",\"%s\":null", key);
}

static void put_json_row(struct writer *writer, const struct profile *profile,
			 const struct profile_row *row, bool errors)
{
	struct times times = times_of(row);

	json_put_string(writer, "{\"function\":", row->function ? row->function->label : "?");
	json_put_string(writer, JSON_KEY("frame"), frame_kind_names[row->kind]);
	if (profile->grouping.by_container)
		json_put_string(writer, JSON_KEY("container"),
				row->group ? row->group->label : "?");
	if (profile->grouping.title)
		json_put_group(writer, JSON_KEY("by"), row->group);
	put_figure(writer, "count", row->count, true);
	/* Without durations, the total and the self time are 0 and the other times null. */
	for (int i = 0; i < TIMES; i++)
		put_figure(writer, time_columns[i].key, times.at[i], i < 2 || row->durations.count);
	put_figure(writer, "errors", row->errors, errors && row->kind == FRAME_CALL);
	put_figure(writer, "incomplete", row->incomplete, true);
	losses_put_json(writer, JSON_KEY("lost"), &profile->coverage.totals);
	writer_puts(writer, "}");
}

void profile_print_json(struct writer *writer, const struct profile *profile, bool errors)
{
	const struct totals *totals = &profile->coverage.totals;

	writer_puts(writer, "[");
	array_each(row, &profile->rows) {
		writer_puts(writer, row == profile->rows.at ? "\n" : ",\n");
		put_json_row(writer, profile, *row, errors);
	}
	/* An empty array would say that nothing was called. */
	if (!profile->rows.count && losses_exist(totals)) {
		writer_puts(writer, "\n");
		put_json_row(writer, profile, &(struct profile_row){}, errors);
	}
	writer_puts(writer, "\n]\n");
}
