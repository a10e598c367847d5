/* Says what a trace has lost. */
#include "output/losses.h"

#include "base/alloc.h"

bool losses_exist(const struct totals *totals)
{
	for (int loss = 0; loss < LOSSES; loss++) {
		if (totals->lost[loss])
			return true;
	}
	return totals->lost_events || totals->unknown_gaps || totals->early_end;
}

static void append_count(char **text, const char *before, uint64_t count, const char *after)
{
	if (count == UNKNOWN_COUNT)
		must_append(text, ", an unknown number %s", after);
	else
		must_append(text, "%s%" PRIu64 " %s", before, count, after);
}

char *losses_describe(const struct totals *totals)
{
	char *text = NULL;

	append_count(&text, "", totals->calls, "calls");
	if (totals->unfinished)
		append_count(&text, ", ", totals->unfinished, "unfinished");
	for (int loss = 0; loss < LOSSES; loss++) {
		if (totals->lost[loss] || loss_names[loss].even_if_zero)
			append_count(&text, loss_names[loss].before, totals->lost[loss],
				     loss_names[loss].after);
	}
	if (totals->unknown_gaps)
		append_count(&text, ", and more in ", totals->unknown_gaps,
			     totals->unknown_gaps == 1 ? "gap" : "gaps");
	if (totals->early_end)
		must_append(&text, "; %s", early_end_names[totals->early_end].sentence);
	return text;
}

void losses_put_json(struct writer *writer, const char *before, const struct totals *totals)
{
	if (!losses_exist(totals))
		return;
	writer_format(writer, "%s{", before);
	for (int loss = 0; loss < LOSSES; loss++) {
		if (totals->lost[loss] == UNKNOWN_COUNT)
			writer_format(writer, "\"%s\":null,", loss_names[loss].key);
		else
			writer_format(writer, "\"%s\":%" PRIu64 ",", loss_names[loss].key,
				      totals->lost[loss]);
	}
	writer_format(
		writer, "\"events\":%" PRIu64 ",\"unknown_gaps\":%" PRIu64 ",\"early_end\":%s}",
		totals->lost_events, totals->unknown_gaps, early_end_names[totals->early_end].json);
}
