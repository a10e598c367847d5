/* The one rule by which every table, chain and export divides time among frames. */
#pragma once

#include "model/step.h"

/* What has closed directly beneath an open frame. All zeroes at first. */
struct beneath {
	uint64_t time;
	bool incomplete;
	bool untimed;
};

enum outcome {
	OUTCOME_TIMED,
	OUTCOME_UNTIMED, /* whole, in text that has no duration column */
	OUTCOME_INCOMPLETE,
};

struct cost {
	uint64_t total; /* always `self` plus the totals of the frames beneath */
	uint64_t self;
	uint64_t duration; /* for averages; means something only if the outcome is OUTCOME_TIMED */
	enum outcome outcome;
};

/*
 * Works out the cost of a frame that closes, and adds it to `parent`, which is NULL for a root. An
 * inline or incomplete frame has no duration, and only passes on the time of the calls beneath it.
 */
static inline struct cost cost_settle(const struct step *close, const struct beneath *beneath,
				      struct beneath *parent)
{
	struct cost cost = { .total = beneath->time, .duration = beneath->time };

	if (close->frame != FRAME_CALL) {
		cost.outcome = beneath->incomplete ? OUTCOME_INCOMPLETE :
			       beneath->untimed	   ? OUTCOME_UNTIMED :
						     OUTCOME_TIMED;
	} else if (close->timed) {
		/* Text cuts durations to seven digits, so callees can seem to outlast a call. */
		cost.total = MAX(close->duration, beneath->time);
		cost.self = cost.total - beneath->time;
		cost.duration = close->duration;
	} else {
		cost.outcome = close->gap ? OUTCOME_INCOMPLETE : OUTCOME_UNTIMED;
	}
	if (parent) {
		parent->time += cost.total;
		parent->incomplete |= cost.outcome == OUTCOME_INCOMPLETE;
		parent->untimed |= cost.outcome == OUTCOME_UNTIMED;
	}
	return cost;
}
