/* Says how much of a trace a result rests on. */
#include "analysis/coverage.h"

uint64_t calls_missing(const struct totals *totals)
{
	uint64_t calls = 0;

	/* A call that lost only its exit is there. */
	for (int loss = 0; loss < LOSSES; loss++) {
		if (loss != LOSS_NO_EXIT &&
		    __builtin_add_overflow(calls, totals->lost[loss], &calls))
			return UNKNOWN_COUNT;
	}
	return calls;
}

/* The calls that are surely missing, and that no gap in the trace stands for. */
static uint64_t calls_lost(struct totals totals)
{
	totals.lost[LOSS_GUARD] = 0;
	/* A full ring also leaves gaps, which are listed apart; an unknown one counts as a call. */
	if (totals.lost_events || totals.lost[LOSS_RING_FULL] == totals.unknown_gaps)
		totals.lost[LOSS_RING_FULL] = 0;
	return calls_missing(&totals);
}

char *coverage_describe(const struct coverage *coverage)
{
	const struct totals *totals = &coverage->totals;
	const struct {
		uint64_t count;
		const char *before, *noun, *after;
	} gaps[] = {
		{ coverage->incomplete, "", "incomplete call", "" },
		{ calls_lost(*totals), "", "lost call", "" },
		{ totals->lost_events, "", "lost event", "" },
		{ totals->unknown_gaps, "", "gap", " of unknown size" },
		{ totals->lost[LOSS_GUARD], "at most ", "call", " lost to the recursion guard" },
	};
	char *text =
		must_format("%" PRIu64 " call%s", coverage->calls, coverage->calls == 1 ? "" : "s");
	const char *separator = "; left out: ";

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++) {
		if (!gaps[i].count)
			continue;
		if (gaps[i].count == UNKNOWN_COUNT)
			must_append(&text, "%san unknown number of %ss%s", separator, gaps[i].noun,
				    gaps[i].after);
		else
			must_append(&text, "%s%s%" PRIu64 " %s%s%s", separator, gaps[i].before,
				    gaps[i].count, gaps[i].noun, gaps[i].count == 1 ? "" : "s",
				    gaps[i].after);
		separator = ", ";
	}
	if (totals->early_end)
		must_append(&text, "; %s", early_end_names[totals->early_end].sentence);
	return text;
}

void coverage_print_gaps(struct writer *writer, const struct coverage *coverage)
{
	autofree char *text = coverage_describe(coverage);

	/* Whatever is left out follows a semicolon. */
	if (strchr(text, ';'))
		writer_format(writer, "# %s\n", text);
}

char *loss_describe(const struct step *loss)
{
	autofree char *cpu =
		loss->at.cpu == UNKNOWN_CPU ? NULL : must_format("CPU %u ", loss->at.cpu);

	if (loss->lost_events == UNKNOWN_COUNT)
		return must_format("%slost events", cpu ?: "");
	return must_format("%slost %" PRIu64 " events", cpu ?: "", loss->lost_events);
}
