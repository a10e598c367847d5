/* Decides when a chunk ends, and keeps room for the end of the file. */
#include "recording/recorder.h"

#include "base/log.h"
#include "recording/chunk_writer.h"
#include "recording/events_writer.h"

/* For the last event, its names twice over, the final losses and the chunks' headers. */
#define ROOM_FOR_THE_END (24 << 10)
#define LEAST_CHUNK 2048

struct recorder {
	struct event_sink input;
	struct recorder_options options;
	struct chunk_writer file;
	struct names_writer names;
	struct events_writer events;
	struct bytes scratch; /* holds the info until the first event */
	ARRAY(struct chunk) repeated; /* at the end: the info, and all names */
	uint64_t repeated_size;
	uint64_t calls, calls_before_chunk;
	uint64_t chunk_start;
	size_t chunk_room;
	bool full;
};

static void write_chunk(struct recorder *self, enum chunk_kind kind, struct bytes *raw)
{
	struct chunk chunk = chunk_pack(&self->file, kind, raw);

	raw->count = 0;
	chunk_write(&self->file, &chunk, self->calls_before_chunk);
	if (kind == CHUNK_INFO || kind == CHUNK_NAMES) {
		*array_add(&self->repeated) = chunk;
		self->repeated_size += sizeof(struct chunk_header) + chunk.packed.count;
	} else {
		free(chunk.packed.at);
	}
}

static void flush(struct recorder *self)
{
	if (self->names.pending.count)
		write_chunk(self, CHUNK_NAMES, &self->names.pending);
	if (events_size(&self->events)) {
		events_finish_chunk(&self->events, &self->scratch);
		write_chunk(self, CHUNK_EVENTS, &self->scratch);
	}
	self->calls_before_chunk = self->calls;
}

/* Ends the current chunk, and limits the next to what would fit if it did not compress at all. */
static void next_chunk(struct recorder *self)
{
	if (self->full)
		return;
	flush(self);

	uint64_t by_option = self->options.max_size - MIN(self->options.max_size, self->file.size);
	uint64_t by_disk = chunk_writer_free_space(&self->file), room = MIN(by_option, by_disk);

	room -= MIN(room, self->repeated_size + ROOM_FOR_THE_END);
	self->chunk_room = MIN(room - room / 64, CHUNK_SIZE - CHUNK_MARGIN);
	if (self->chunk_room >= LEAST_CHUNK && !self->file.error)
		return;
	self->full = true;
	*self->options.stop = true;
	if (!self->file.error)
		notice("stopping: %s",
		       by_option <= by_disk ?
			       "the recording has reached its size limit, which --max-size raises" :
			       "the file system of the recording is nearly full");
}

static void put_event(struct event_sink *input, const struct event *event)
{
	recorder_put(container_of(input, struct recorder, input), event);
}

struct event_sink *recorder_input(struct recorder *self)
{
	return &self->input;
}

int recorder_create(struct recorder **out, const struct recorder_options *options,
		    const struct trace_info *info)
{
	struct recorder *self = *out = NEW(struct recorder);

	self->input.put = put_event;
	self->options = *options;
	self->names = (struct names_writer){ options->module_id, options->context };
	self->events.names = &self->names;
	info_encode(info, &self->scratch);
	return chunk_writer_init(&self->file, options->path);
}

int recorder_destroy(struct recorder *self)
{
	if (!self)
		return 0;

	int error = chunk_writer_deinit(&self->file);

	array_each(chunk, &self->repeated)
		free(chunk->packed.at);
	free(self->repeated.at);
	free(self->scratch.at);
	events_writer_deinit(&self->events);
	names_writer_deinit(&self->names);
	free(self);
	return error;
}

bool recorder_has_room(const struct recorder *self)
{
	return !self->full;
}

bool recorder_ran_out_of_room(const struct recorder *self)
{
	return self->full && !self->file.error;
}

static void finish(struct recorder *self, const struct event *end)
{
	flush(self);
	array_each(chunk, &self->repeated)
		chunk_write(&self->file, chunk, self->calls);
	chunk_write_end(&self->file, end, self->calls);
}

void recorder_put(struct recorder *self, const struct event *event)
{
	if (!self->file.chunks) {
		write_chunk(self, CHUNK_INFO, &self->scratch);
		next_chunk(self);
	}
	if (event->kind == EVENT_END) {
		finish(self, event);
		return;
	}
	if (events_size(&self->events) && event->at.time >= self->chunk_start + NS_PER_SECOND)
		next_chunk(self);
	if (!events_size(&self->events))
		self->chunk_start = event->at.time;
	events_write(&self->events, event);
	self->calls += event->kind == EVENT_ENTRY;
	/* Names count twice, because they are written again at the end. */
	if (events_size(&self->events) + 2 * self->names.pending.count >= self->chunk_room)
		next_chunk(self);
}
