/* How much of a trace a result rests on, and what is missing from it. */
#pragma once

#include "analysis/cost.h"
#include "base/writer.h"

/* All zeroes at first. Inline frames count in none of these. */
struct coverage {
	uint64_t calls; /* whole ones */
	uint64_t untimed; /* those of them that have no duration */
	uint64_t incomplete;
	struct totals totals; /* for what left no step behind; its owner sets this at STEP_END */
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

/* How many calls may be missing altogether, or UNKNOWN_COUNT. Leaves out unknown gaps. */
uint64_t calls_missing(const struct totals *totals);

static inline bool coverage_lacks_durations(const struct coverage *coverage)
{
	return coverage->calls && coverage->untimed == coverage->calls;
}

/* "12 calls; left out: 1 incomplete call, 40 lost events". The caller frees it. */
char *coverage_describe(const struct coverage *coverage);

/* Prints that as a comment, if anything is left out. */
void coverage_print_gaps(struct writer *writer, const struct coverage *coverage);

/* "CPU 1 lost 12 events". The caller frees it. */
char *loss_describe(const struct step *loss);
