/* Encodes events into the contents of a chunk that decodes alone. */
#pragma once

#include "recording/names_writer.h"
#include "recording/open_calls.h"

/* All zeroes, with `names` set, is the start. */
struct events_writer {
	struct names_writer *names;
	struct open_calls open;
	/* Operations repeat and times do not, so they compress better apart. */
	struct bytes operations, times;
	struct bytes fields; /* of the OP_SIZED that is being written */
	uint32_t chunk;

	/* The state that a reader has at this point of the chunk. */
	struct map tasks; /* of struct written_task, by thread id */
	uint32_t task_count;
	bool placed;
	struct event place;
	struct moment states[2]; /* for entries and the rest; for exits */
	uint64_t time, slept;
};

void events_writer_deinit(struct events_writer *events);

/* Takes the events of a live trace or a recording, but not EVENT_END. */
void events_write(struct events_writer *events, const struct event *event);

static inline size_t events_size(const struct events_writer *events)
{
	return events->operations.count + events->times.count;
}

/* Appends the chunk's contents to `out`, and begins the next. */
void events_finish_chunk(struct events_writer *events, struct bytes *out);
