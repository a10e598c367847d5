/* Formats a report's entries. */
#include "output/report_columns.h"

bool report_shows(const struct call_tree *tree, const struct report_style *style,
		  const struct entry *entry)
{
	return call_tree_percent(tree, style->by_self ? entry->self : entry->total) >=
	       style->percent_limit;
}

enum column { CHILDREN, SELF, CALLS, INCOMPLETE, TID, COMM, CONTAINER, SYMBOL, COLUMNS };

static char *format_columns(const struct call_tree *tree, const struct report_style *style,
			    const char *const cells[COLUMNS])
{
	const struct {
		bool shown;
		int width;
	} columns[COLUMNS] = {
		[CHILDREN] = { true, 8 },
		[SELF] = { true, 8 },
		[CALLS] = { true, 9 },
		[INCOMPLETE] = { tree->coverage.incomplete, 10 },
		[TID] = { style->keys.tid, 7 },
		[COMM] = { style->keys.comm,
			   style->by_function || style->keys.container ? 1 - COMM_SIZE : 0 },
		[CONTAINER] = { style->keys.container, style->by_function ? -24 : 0 },
		[SYMBOL] = { style->by_function, 0 },
	};
	char *line = NULL;

	for (int i = 0; i < COLUMNS; i++) {
		if (columns[i].shown)
			must_append(&line, " %s%*s", line ? " " : "", columns[i].width, cells[i]);
	}
	return line;
}

char *report_format_titles(const struct call_tree *tree, const struct report_style *style)
{
	static const char *const titles[COLUMNS] = { "Children",   "Self",  "Calls",
						     "Incomplete", "Tid",   "Command",
						     "Container",  "Symbol" };

	return format_columns(tree, style, titles);
}

char *report_format_entry(const struct call_tree *tree, const struct report_style *style,
			  const struct entry *entry)
{
	char text[CONTAINER][TASK_NAME_SIZE];
	const char *cells[COLUMNS] = { [CONTAINER] = entry->group->container,
				       [SYMBOL] = entry->label ? entry->label->text : "" };

	snprintf(text[CHILDREN], sizeof(*text), "%.2f%%", call_tree_percent(tree, entry->total));
	snprintf(text[SELF], sizeof(*text), "%.2f%%", call_tree_percent(tree, entry->self));
	snprintf(text[CALLS], sizeof(*text), "%" PRIu64, entry->calls);
	snprintf(text[INCOMPLETE], sizeof(*text), "%" PRIu64, entry->incomplete);
	snprintf(text[TID], sizeof(*text), "%lld", task_id(entry->group->task.tid));
	task_comm(text[COMM], &entry->group->task);
	for (int i = 0; i < CONTAINER; i++)
		cells[i] = text[i];
	return format_columns(tree, style, cells);
}

char *format_weight(char text[WEIGHT_TEXT_SIZE], uint64_t weight, bool calls)
{
	uint64_t scale = weight >= NS_PER_SECOND ? NS_PER_SECOND :
			 weight >= NS_PER_MS	 ? NS_PER_MS :
						   NS_PER_US;
	const char *unit = scale == NS_PER_SECOND ? "s" : scale == NS_PER_MS ? "ms" : "us";

	if (calls)
		snprintf(text, WEIGHT_TEXT_SIZE, "%" PRIu64 " call%s", weight,
			 weight == 1 ? "" : "s");
	else
		snprintf(text, WEIGHT_TEXT_SIZE, "%.3f %s", (double)weight / (double)scale, unit);
	return text;
}

char *report_format_summary(const struct call_tree *tree)
{
	autofree char *coverage = coverage_describe(&tree->coverage);
	char total[WEIGHT_TEXT_SIZE];

	if (tree->counts_calls)
		return must_format("No durations, so shares are of %s", coverage);
	return must_format("%s in %s", format_weight(total, tree->total, false), coverage);
}

bool parse_percent(const char *text, double *percent)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || end[*end == '%'] || !(value >= 0 && value <= 100))
		return false;
	*percent = value;
	return true;
}

void folded_put_frame(struct writer *writer, const char *name, bool first)
{
	char *out = writer_reserve(writer, strlen(name) + 1);

	if (!first)
		*out++ = ';';
	for (; *name; name++)
		*out++ = *name == ';' ? ':' : *name;
	writer->at = out;
}
