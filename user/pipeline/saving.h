/* Saves a source's events as a recording on their way to a sink. */
#pragma once

#include "pipeline/request.h"
#include "recording/flight.h"

struct saving {
	struct event_sink sink;
	struct event_sink *out;
	const int *stop;
	struct recorder *recorder; /* one of these two is NULL */
	struct flight *flight;
	struct event_sink *store; /* its input */
	uint64_t unsaved; /* calls that came after the recording was full */

	/* Under a root test, each root is held until it returns, and saved only if it passes. */
	struct root_test test;
	struct map roots; /* by stack */
	size_t held; /* events */
	uint64_t ticks_until;
};

/* Sets `*stop` when the recording is full. Logs. */
int saving_init(struct saving *saving, struct source *source, const struct view *view,
		const struct files *files, struct event_sink *out, int *stop);
/* Logs. */
int saving_deinit(struct saving *saving);
