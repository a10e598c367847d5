/* Decodes the contents of an events chunk. */
#pragma once

#include "recording/names_reader.h"
#include "recording/open_calls.h"

/* All zeroes, with `names` and `out` set, is the start. */
struct events_reader {
	struct names_reader *names;
	struct event_sink *out;
	struct open_calls open;
	ARRAY(struct task) tasks;
	struct backtrace *backtrace;
	union readings_buffer readings;
	uint64_t calls; /* entries sent */
	uint64_t latest; /* time */
	bool skipped; /* something that only a newer version knows, and that the user would miss */
};

void events_reader_deinit(struct events_reader *events);

/* Returns false if the chunk is malformed. The events before that point have been sent. */
bool events_read(struct events_reader *events, struct cursor *in);

/* After a missing chunk: closes every open call, so that no later exit can match it. */
void events_forget_open_calls(struct events_reader *events);
