/* Replays a recording, and says what is missing from it. */
#include "recording/player.h"

#include "base/log.h"
#include "recording/events_reader.h"
#include "recording/info.h"

#define GAPS_REPORTED 10

struct player {
	struct source source;
	struct debug_info debug_info;
	struct chunk_reader chunks;
	struct names_reader names;
	struct events_reader events;
	const char *name;
	int ahead; /* the result of chunk_next() for the chunk that is to be read next */
	uint32_t expected; /* chunk number */
	uint32_t event_chunks;
	uint64_t gaps;
	bool searched_ahead;
	bool malformed; /* the last chunk was */
	bool ended;
	struct event end;
};

/*
 * A lost chunk may have held the info or names, and the writer repeats both at the end. Reads all
 * later info chunks, or with no `info` all later names, and comes back to the current chunk.
 */
static int search_ahead(struct player *self, struct trace_info *info)
{
	struct chunk_reader *chunks = &self->chunks;
	uint64_t offset = chunks->offset;
	int found;

	if (!chunk_put_back(chunks))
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

static struct player *player_of(struct source *source)
{
	return container_of(source, struct player, source);
}

static int read_info(struct player *self, struct reader *input)
{
	struct trace_info *info = &self->source.info;

	self->ahead = chunk_reader_init(&self->chunks, input) ?: chunk_next(&self->chunks);
	if (!self->ahead)
		return fail(ENODATA,
			    "'%s' is a recording, but cut short or damaged before its first "
			    "chunk ends",
			    self->name);
	if (self->ahead > 0 && self->chunks.header.kind == CHUNK_INFO) {
		struct cursor contents = chunk_contents(&self->chunks);

		info_decode(info, &contents);
	} else if (self->ahead > 0) {
		self->ahead = search_ahead(self, info);
	}
	info->supplies |= HAS_BASICS | HAS_FLAGS;
	info->cpus = MAX(info->cpus, 1);
	self->names.text_start = info->text_start;
	return MIN(self->ahead, 0);
}

/* Finds the DWARF of the traced kernel, unless the recording has all that is asked of it. */
static int prepare(struct source *source, const struct view *view, unsigned int needs)
{
	struct player *self = player_of(source);
	struct trace_info *info = &source->info;
	const char *id = is_build_id(info->build_id) ? info->build_id : NULL;

	if (info->supplies & HAS_DWARF && !view->debug.vmlinux)
		return 0;
	if (view->debug.vmlinux && !id)
		return fail(ENODATA,
			    "'%s' does not say which kernel it comes from, so -k cannot be checked",
			    self->name);

	int error = debug_info_init(&self->debug_info, &view->debug, self->names.code, id,
				    strchr(info->release, '/') ? "" : info->release);

	if (self->debug_info.kernel)
		info->supplies |= HAS_DWARF;
	else if (!error && view->debug.mode != INLINE_OFF)
		notice("'%s' was made without DWARF, so it has no inline frames; name the vmlinux "
		       "of Linux %s with -k (--no-inline silences this)",
		       self->name, info->release);
	return error;
}

static int destroy(struct source *source)
{
	struct player *self = player_of(source);

	events_reader_deinit(&self->events);
	names_reader_deinit(&self->names);
	chunk_reader_deinit(&self->chunks);
	debug_info_deinit(&self->debug_info);
	free(self);
	return 0;
}

static char *module_id(void *source, const char *module)
{
	return must_strdup(names_module_id(&player_of(source)->names, module) ?: "");
}

/* Chunks are missing before the current one, or the last one was malformed. */
static void report_gap(struct player *self)
{
	const struct chunk_header *header = &self->chunks.header;
	struct events_reader *events = &self->events;
	uint64_t calls = header->calls_before - MIN(header->calls_before, events->calls);
	bool only_names = !self->malformed && header->event_chunks_before == self->event_chunks;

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

static void read_end(struct event *end, struct cursor *in)
{
	end->at.time = get_number(in);

	uint64_t reason = in->at < in->end ? get_number(in) : 0;

	end->early_end = in->bad ? END_CUT_SHORT : from_disk(disk_ends, reason, END_FAILED);
}

/* Returns false if the chunk is malformed. Unknown kinds are skipped. */
static bool take_chunk(struct player *self)
{
	struct cursor contents = {};

	switch ((enum chunk_kind)self->chunks.header.kind) {
	case CHUNK_EVENTS:
		contents = chunk_contents(&self->chunks);
		return events_read(&self->events, &contents);
	case CHUNK_NAMES:
		contents = chunk_contents(&self->chunks);
		names_read(&self->names, &contents);
		break;
	case CHUNK_END:
		contents = chunk_contents(&self->chunks);
		read_end(&self->end, &contents);
		break;
	case CHUNK_INFO:
		break;
	}
	return !contents.bad;
}

static int read_chunk(struct source *source, struct event_sink *out)
{
	struct player *self = player_of(source);
	const struct chunk_header *header = &self->chunks.header;

	self->events.out = out;
	if (self->ahead > 0 && (header->number != self->expected || self->malformed)) {
		report_gap(self);
		self->ahead = self->searched_ahead ? 1 : search_ahead(self, NULL);
		self->searched_ahead = true;
	}
	if (self->ahead <= 0)
		return self->ahead;
	self->expected = header->number + 1;
	self->event_chunks = header->event_chunks_before + (header->kind == CHUNK_EVENTS);
	self->malformed = !take_chunk(self);
	self->ended = header->kind == CHUNK_END;
	reader_show_progress(self->chunks.input);
	self->ahead = chunk_next(&self->chunks);
	return self->ended ? MIN(self->ahead, 0) : self->ahead;
}

static int finish(struct source *source, struct event_sink *out, int error, bool stopped)
{
	struct player *self = player_of(source);
	struct event *end = &self->end;

	progress_end();
	end->kind = EVENT_END;
	end->at.time = MAX(end->at.time, self->events.latest);
	if (!self->ended && !source->enough)
		end->early_end = stopped || error ? END_FAILED : END_CUT_SHORT;
	out->put(out, end);
	if (self->gaps > GAPS_REPORTED)
		notice("'%s' is damaged in %" PRIu64 " places in all", self->name, self->gaps);
	if (!self->ended && end->early_end == END_CUT_SHORT)
		notice("'%s' is cut short, or its writer was killed: whatever followed its first "
		       "%" PRIu64 " calls is missing",
		       self->name, self->events.calls);
	if (self->ended && self->ahead > 0)
		notice("'%s' goes on after the end of its recording; the rest was not read",
		       self->name);
	if (self->events.skipped)
		notice("'%s' has events or details that this bpfgraph does not know, and they are "
		       "left out; use a newer one",
		       self->name);
	if (self->names.any_unnamed)
		notice("the names of some functions in '%s' are lost", self->name);
	return error;
}

int player_create(struct source **out, struct reader *input, const struct view *asked,
		  struct code *code)
{
	struct player *self = NEW(struct player);

	self->source = (struct source){ .prepare = prepare,
					.read = read_chunk,
					.finish = finish,
					.destroy = destroy,
					.module_id = module_id };
	self->name = input->name;
	self->names = (struct names_reader){ code, &self->debug_info };
	self->events.names = &self->names;
	*out = &self->source;
	return read_info(self, input);
}
