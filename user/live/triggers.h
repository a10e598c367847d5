/* Tells a flight recorder when to write a snapshot: on SIGUSR2, or when some function is called. */
#pragma once

#include "base/rate_limit.h"
#include "collect/collector.h"

#define SNAPSHOTS_PER_MINUTE 6
/* A snapshot goes on for this long after the call, and so has that call's own entry. */
#define AFTER_TRIGGER NS_PER_MS

/* All zeroes is one that was never started. */
struct triggers {
	struct selection selection;
	struct plan plan; /* without functions, if there is only the signal */
	ARRAY(int) links;
	struct collector_state *state;
	struct rate_limit limit;
	uint64_t last; /* when a call last made a snapshot */
	uint64_t taken; /* how many did */
};

/* Catches the signal, and chooses the functions. Logs. */
int triggers_init(struct triggers *triggers, struct kernel *kernel,
		  const struct patterns *functions, struct dwarf *dwarf);
/* Says how many calls made no snapshot. */
void triggers_deinit(struct triggers *triggers);

/* Logs. */
int triggers_attach(struct triggers *triggers, const struct collector *collector);

/*
 * Says whether a snapshot is due once all events up to `*until` have been sent. That may become
 * earlier, so that the snapshot ends with the call that asked for it however late we are.
 */
bool triggers_poll(struct triggers *triggers, uint64_t *until);
