/* Saves each root call that passes a test as a recording of its own, within a rate and a size. */
#pragma once

#include "recording/root_saver.h"

enum keep_outcome { KEEP_SAVED, KEEP_RATE_LIMITED, KEEP_TOO_LONG, KEEP_FAILED, KEEP_OUTCOMES };

/* The caller sets the members down to `info`, and the others to zero. */
struct keeper {
	const char *folder;
	uint64_t most_bytes;
	uint32_t per_minute;
	struct recorder_options recording; /* but for `path`, `max_size` and `stop` */
	struct recording_info info; /* the keeper frees it */

	struct root_taker taker;
	struct root_saver *roots; /* takes the events */
	uint64_t paid_until; /* each recording moves this on by its share of a minute */
	uint64_t outcomes[KEEP_OUTCOMES];
};

/* Makes the folder if need be. Logs. Call keeper_deinit() whatever the result. */
int keeper_init(struct keeper *keeper, const struct root_test *test);
void keeper_deinit(struct keeper *keeper);
