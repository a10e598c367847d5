/* Prints a profile, as a table or as JSON. */
#include "output/profile_table.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <stdio.h>

#include "analysis/naming.h"
#include "base/clock.h"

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

static int container_width(const struct profile *profile)
{
	size_t width = strlen("Container");

	array_each(row, &profile->rows)
		width = MAX(width, strlen((*row)->container ?: ""));
	return (int)width;
}

void profile_print_table(struct writer *writer, const struct profile *profile, bool errors)
{
	bool incomplete = profile->coverage.incomplete;
	int width = time_width(profile), label_width = container_width(profile);

	writer_puts(writer, "#");
	for (int i = 0; i < TIMES; i++)
		writer_format(writer, "%*s", width, time_columns[i].title);
	writer_format(writer, " %10s%s%s", "Count", errors ? "     Errors" : "",
		      incomplete ? " Incomplete" : "");
	if (profile->by_container)
		writer_format(writer, "   %-*s", label_width, "Container");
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
		if (row->container)
			writer_format(writer, "   %-*s", label_width, row->container);
		writer_format(writer, "   %s%s\n", row->function->label, frame_mark(row->kind));
	}
	coverage_print_gaps(writer, &profile->coverage);
}

static void add_number(struct json_object *object, const char *key, uint64_t number, bool known)
{
	json_object_object_add(object, key, known ? json_object_new_uint64(number) : NULL);
}

static struct json_object *describe_row(const struct profile_row *row, bool errors)
{
	struct json_object *object = json_object_new_object();
	struct times times = times_of(row);

	json_object_object_add(object, "function", json_object_new_string(row->function->label));
	json_object_object_add(object, "frame", json_object_new_string(frame_kind_name(row->kind)));
	if (row->container)
		json_object_object_add(object, "container", json_object_new_string(row->container));
	add_number(object, "count", row->count, true);
	/* Of no durations the total and the self time are 0, but there is no average. */
	for (int i = 0; i < TIMES; i++)
		add_number(object, time_columns[i].key, times.at[i], i < 2 || row->durations.count);
	add_number(object, "errors", row->errors, errors && row->kind == FRAME_CALL);
	add_number(object, "incomplete", row->incomplete, true);
	return object;
}

void profile_print_json(struct writer *writer, const struct profile *profile, bool errors)
{
	writer_puts(writer, "[");
	array_each(row, &profile->rows) {
		struct json_object *object = describe_row(*row, errors);

		writer_format(
			writer, "%s\n%s", row == profile->rows.at ? "" : ",",
			json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
		json_object_put(object);
	}
	writer_puts(writer, "\n]\n");
}
