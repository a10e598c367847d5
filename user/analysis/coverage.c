/* Says how much of a trace a result rests on. */
#include "analysis/coverage.h"

#include <inttypes.h>

void coverage_add_totals(struct coverage *coverage, const struct totals *totals)
{
	const uint64_t *lost = totals->lost;

	coverage->lost_calls = lost[LOSS_RING_FULL] + lost[LOSS_NO_SLOT] + lost[LOSS_TOO_DEEP];
	coverage->guard_misses = lost[LOSS_GUARD];
}

bool coverage_has_gaps(const struct coverage *coverage)
{
	return coverage->incomplete || coverage->lost_events || coverage->lost_calls ||
	       coverage->guard_misses;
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
