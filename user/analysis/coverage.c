/* Says how much of a trace a result rests on. */
#include "analysis/coverage.h"

#include <inttypes.h>

void coverage_add_totals(struct coverage *coverage, const struct totals *totals)
{
	const uint64_t *lost = totals->lost;

	coverage->lost_calls = lost[LOSS_NO_SLOT] + lost[LOSS_TOO_DEEP] + lost[LOSS_DAMAGED];
	/* Lost events are the same loss, where it happened. */
	if (!coverage->lost_events && !coverage->unknown_gaps)
		coverage->lost_calls += lost[LOSS_RING_FULL];
	coverage->guard_misses = lost[LOSS_GUARD];
}

char *coverage_describe(const struct coverage *coverage)
{
	const struct {
		uint64_t count;
		const char *before, *noun, *after;
	} gaps[] = {
		{ coverage->incomplete, "", "incomplete call", "" },
		{ coverage->lost_calls, "", "lost call", "" },
		{ coverage->lost_events, "", "lost event", "" },
		{ coverage->unknown_gaps, "", "gap", " of unknown size" },
		{ coverage->guard_misses, "at most ", "call", " lost to the recursion guard" },
	};
	char *text =
		must_format("%" PRIu64 " call%s", coverage->calls, coverage->calls == 1 ? "" : "s");
	const char *separator = "; left out: ";

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++) {
		if (!gaps[i].count)
			continue;

		autofree char *start = text;

		text = must_format("%s%s%s%" PRIu64 " %s%s%s", start, separator, gaps[i].before,
				   gaps[i].count, gaps[i].noun, gaps[i].count == 1 ? "" : "s",
				   gaps[i].after);
		separator = ", ";
	}
	return text;
}

void coverage_print_gaps(struct writer *writer, const struct coverage *coverage)
{
	autofree char *text = coverage_describe(coverage);

	if (coverage->incomplete || coverage->lost_events || coverage->unknown_gaps ||
	    coverage->lost_calls || coverage->guard_misses)
		writer_format(writer, "# %s\n", text);
}

char *loss_describe(const struct step *loss)
{
	if (loss->lost_events == UNKNOWN_COUNT)
		return must_format("CPU %u lost events", loss->at.cpu);
	return must_format("CPU %u lost %" PRIu64 " events", loss->at.cpu, loss->lost_events);
}
