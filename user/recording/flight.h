/* A flight recorder: keeps the latest events in memory, and writes them only when it is asked. */
#pragma once

#include "recording/recorder.h"

struct flight;

/*
 * Keeps the `last` nanoseconds, in at most a quarter of `options->max_size`. EVENT_SNAPSHOT writes
 * them to a numbered file, and EVENT_END to `options->path`. Logs.
 */
int flight_create(struct flight **flight, const struct recorder_options *options,
		  const struct trace_info *info, uint64_t last);
/* Logs. */
int flight_destroy(struct flight *flight);

struct event_sink *flight_input(struct flight *flight);
