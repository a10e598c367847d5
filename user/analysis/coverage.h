/* How much of a trace a result rests on, and what is missing from it. */
#pragma once

#include "analysis/cost.h"
#include "stack/reconstructor.h"

/* All zeroes at first. Inline frames count in none of these. */
struct coverage {
	uint64_t calls; /* whole ones */
	uint64_t untimed; /* those of them that have no duration */
	uint64_t incomplete;
	uint64_t lost_events;
	uint64_t lost_calls;
	uint64_t guard_misses; /* an upper bound */
};

static inline void coverage_add_close(struct coverage *coverage, const struct step *close)
{
	if (close->frame != FRAME_CALL)
		return;
	if (close->timed || !close->gap)
		coverage->calls++;
	else
		coverage->incomplete++;
	coverage->untimed += !close->timed && !close->gap;
}

/* Adds the calls that left no step behind. */
void coverage_add_totals(struct coverage *coverage, const struct totals *totals);

static inline bool coverage_lacks_durations(const struct coverage *coverage)
{
	return coverage->calls && coverage->untimed == coverage->calls;
}

bool coverage_has_gaps(const struct coverage *coverage);

/* "12 calls; left out: 1 incomplete call, 40 lost events". The caller frees it. */
char *coverage_describe(const struct coverage *coverage);
