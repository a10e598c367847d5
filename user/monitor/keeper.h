/* Saves each root call that passes a test as a recording of its own, within a rate and a size. */
#pragma once

#include "base/rate_limit.h"
#include "filter/waiting_roots.h"
#include "monitor/spool.h"
#include "recording/recorder.h"

enum keep_outcome { KEEP_SAVED, KEEP_RATE_LIMITED, KEEP_TOO_LONG, KEEP_FAILED, KEEP_OUTCOMES };

/* The caller sets the members down to `info`, and the others to zero. */
struct keeper {
	const char *folder;
	uint64_t most_bytes;
	uint32_t per_minute; /* for each container */
	char *(*module_id)(void *source, const char *module);
	void *source;
	struct trace_info info;

	struct root_test test;
	struct waiting_roots roots;
	struct rate_limit rate_limit;
	struct spool *spool;
	uint64_t latest; /* no event is still to come from before this time */
	uint64_t unsaved[KEEP_OUTCOMES]; /* those that never reached the spool */
	uint64_t left_out; /* calls, in all recordings */
};

/* Makes the folder if need be. Logs. */
int keeper_init(struct keeper *keeper, const struct root_test *test);
void keeper_deinit(struct keeper *keeper);

void keeper_put(struct keeper *keeper, const struct event *event);

/*
 * Saves the roots that are still running and have passed already. All events up to `time` have been
 * put. When such a root returns, the whole call takes the place of its recording.
 */
void keeper_save_running(struct keeper *keeper, uint64_t time);

void keeper_count(const struct keeper *keeper, uint64_t outcomes[KEEP_OUTCOMES]);
