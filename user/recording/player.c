/* Replays a recording, and says what is missing from it. */
#include "recording/player.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/log.h"
#include "recording/chunk_reader.h"
#include "recording/events_reader.h"

#define GAPS_REPORTED 10

struct player {
	struct chunk_reader chunks;
	struct names_reader names;
	struct events_reader events;
	const char *name;
	int ahead; /* what chunk_next() gave for the chunk that is yet to be handled */
	uint32_t expected; /* chunk number */
	uint32_t event_chunks;
	uint64_t gaps;
	bool searched_ahead;
};

/*
 * A lost chunk may have held the info or names. Both stand again at the end, so this reads all
 * later ones, and comes back to the current chunk.
 */
static int search_ahead(struct player *self, struct recording_info *info)
{
	struct chunk_reader *chunks = &self->chunks;
	uint64_t offset = chunks->offset;
	int found;

	chunk_put_back(chunks);
	if (!reader_seek(chunks->input, offset))
		return chunks->input->error ?: fail_errno(errno, "cannot read '%s'", self->name);
	while ((found = chunk_next(chunks)) > 0) {
		if (chunks->header.kind != (info ? CHUNK_INFO : CHUNK_NAMES))
			continue;

		struct cursor contents = chunk_contents(chunks);

		if (info)
			info_decode(info, &contents);
		else
			names_read(&self->names, &contents);
	}
	chunks->searched = 0;
	return found < 0 ? found : reader_seek(chunks->input, offset) ? chunk_next(chunks) : -EIO;
}

int player_create(struct player **out, struct reader *input, struct code *code,
		  struct debug_info *debug_info, struct recording_info *info)
{
	struct player *self = *out = NEW(struct player);
	int error = chunk_reader_init(&self->chunks, input);

	self->name = input->name;
	self->names = (struct names_reader){ code, debug_info };
	self->events.names = &self->names;
	self->ahead = error ?: chunk_next(&self->chunks);
	if (!self->ahead)
		return fail(
			ENODATA,
			"'%s' is a recording, but cut short or damaged before its first chunk ends",
			self->name);
	if (self->ahead > 0 && self->chunks.header.kind == CHUNK_INFO) {
		struct cursor contents = chunk_contents(&self->chunks);

		info_decode(info, &contents);
	} else if (self->ahead > 0) {
		self->ahead = search_ahead(self, info);
	}
	self->names.text_start = info_get_number(info, "text_start");
	return MIN(self->ahead, 0);
}

void player_destroy(struct player *self)
{
	if (!self)
		return;
	events_reader_deinit(&self->events);
	names_reader_deinit(&self->names);
	chunk_reader_deinit(&self->chunks);
	free(self);
}

const char *player_module_id(const struct player *self, const char *module)
{
	return names_module_id(&self->names, module);
}

/* The current chunk is not the one that was due. */
static void report_gap(struct player *self, bool last_was_sound)
{
	const struct chunk_header *header = &self->chunks.header;
	struct events_reader *events = &self->events;
	uint64_t calls = header->calls_before - MIN(header->calls_before, events->calls);
	bool only_names = last_was_sound && header->event_chunks_before == self->event_chunks;

	if (self->gaps++ < GAPS_REPORTED)
		notice("'%s' is damaged before byte %" PRIu64 ": %" PRIu64
		       " calls are missing there",
		       self->name, self->chunks.offset, calls);
	events->calls += calls;
	if (only_names)
		return;
	events->out->put(events->out, &(struct event){ .kind = EVENT_LOSS,
						       .at.time = events->latest,
						       .loss = LOSS_DAMAGED,
						       .lost_calls = calls,
						       .lost_events = UNKNOWN_COUNT });
	events_forget_open_calls(events);
}

/* Returns whether the chunk made sense. */
static bool take_chunk(struct player *self, uint64_t *end_time)
{
	uint32_t kind = self->chunks.header.kind;

	if (kind != CHUNK_NAMES && kind != CHUNK_EVENTS && kind != CHUNK_END)
		return true;

	struct cursor contents = chunk_contents(&self->chunks);

	if (kind == CHUNK_EVENTS)
		return events_read(&self->events, &contents);
	if (kind == CHUNK_END)
		*end_time = get_number(&contents);
	else
		names_read(&self->names, &contents);
	return !contents.bad;
}

int player_run(struct player *self, struct event_sink *out, const int *stop)
{
	const struct chunk_header *header = &self->chunks.header;
	uint64_t end_time = 0;
	bool ended = false, sound = true;

	self->events.out = out;
	for (; self->ahead > 0 && !ended && !*stop; self->ahead = chunk_next(&self->chunks)) {
		if (header->number != self->expected || !sound) {
			report_gap(self, sound);
			self->ahead = self->searched_ahead ? 1 : search_ahead(self, NULL);
			self->searched_ahead = true;
			if (self->ahead <= 0)
				break;
		}
		self->expected = header->number + 1;
		self->event_chunks = header->event_chunks_before + (header->kind == CHUNK_EVENTS);
		sound = take_chunk(self, &end_time);
		ended = header->kind == CHUNK_END;
		reader_show_progress(self->chunks.input);
	}
	progress_end();
	out->put(out, &(struct event){ .kind = EVENT_END,
				       .at.time = MAX(end_time, self->events.latest) });
	if (self->gaps > GAPS_REPORTED)
		notice("'%s' is damaged in %" PRIu64 " places in all", self->name, self->gaps);
	if (!ended && !*stop && self->ahead >= 0)
		notice("'%s' is cut short, or its writer was killed: whatever followed its first "
		       "%" PRIu64 " calls is missing",
		       self->name, self->events.calls);
	if (ended && self->ahead > 0)
		notice("'%s' goes on after the end of its recording; the rest was not read",
		       self->name);
	if (self->names.any_unnamed)
		notice("the names of some functions in '%s' are lost", self->name);
	return MIN(self->ahead, 0);
}
