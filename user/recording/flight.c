/*
 * A flight recorder. It encodes events as any recording does, into segments of which it drops the
 * oldest. Each segment has the entries of the calls that were open as it began, so a recording can
 * start with any of them.
 */
#include "recording/flight.h"

#include "base/log.h"
#include "filter/held_root.h"
#include "recording/events_writer.h"
#include "recording/snapshot_files.h"

#define SEGMENTS 16 /* to a window, in time and in size */
#define SHORTEST_SEGMENT NS_PER_MS

struct flight_stack {
	ARRAY(struct event) openers;
	uint64_t finished; /* calls beneath the first of them */
};

struct encoder {
	struct events_writer events;
	uint64_t calls, began; /* of the current chunk */
};

struct flight {
	struct event_sink input;
	uint64_t last, most_bytes;
	struct chunk_writer file; /* of the end; it also compresses */
	struct snapshot_files snapshots;
	struct names_writer names;
	struct chunk_list described; /* the info, and all names so far */
	struct encoder encoder;
	struct bytes scratch;
	struct map stacks;
	struct flight_stack *current; /* the only one that can be empty */
	uint64_t current_key;
	ARRAY(struct segment *) segments; /* the last is being filled */
	uint64_t latest;
	uint64_t dropped_until; /* for want of memory */
	uint64_t guard_bound;
};

static void flush(struct flight *self, struct encoder *encoder, struct chunk_list *to)
{
	if (self->names.pending.count)
		chunk_list_add(&self->described, &self->file, CHUNK_NAMES, &self->names.pending, 0);
	if (!events_size(&encoder->events))
		return;
	events_finish_chunk(&encoder->events, &self->scratch);
	chunk_list_add(to, &self->file, CHUNK_EVENTS, &self->scratch, encoder->calls);
	encoder->calls = 0;
}

static void encode(struct flight *self, struct encoder *encoder, const struct event *event,
		   struct chunk_list *to)
{
	size_t size = events_size(&encoder->events);

	if (size + self->names.pending.count >=
		    MIN(CHUNK_SIZE - CHUNK_MARGIN, self->most_bytes / 4) ||
	    (size && self->latest >= encoder->began + NS_PER_SECOND))
		flush(self, encoder, to);
	if (!events_size(&encoder->events))
		encoder->began = self->latest;
	events_write(&encoder->events, event);
	encoder->calls += event->kind == EVENT_ENTRY;
}

static int by_start(const void *left, const void *right, void *unused)
{
	return descending((*(struct flight_stack *const *)right)->openers.at->at.time,
			  (*(struct flight_stack *const *)left)->openers.at->at.time);
}

/* What those calls did before is marked as left out, or their time would pass for their own. */
static void write_opening(struct flight *self, struct chunk_list *opening)
{
	struct encoder encoder = { .events.names = &self->names };
	autofree ARRAY(struct flight_stack *) stacks = {};

	map_each(entry, &self->stacks) {
		if (((struct flight_stack *)entry->value)->openers.count)
			*array_add(&stacks) = entry->value;
	}
	array_sort(&stacks, by_start, NULL);
	array_each(stack, &stacks) {
		const struct event gap = { (*stack)->openers.at[(*stack)->openers.count - 1].at,
					   EVENT_LOSS, .loss = LOSS_LEFT_OUT,
					   .lost_calls = (*stack)->finished,
					   .lost_events = 2 * (*stack)->finished };

		array_each(opener, &(*stack)->openers)
			encode(self, &encoder, opener, opening);
		if (gap.lost_calls)
			encode(self, &encoder, &gap, opening);
	}
	flush(self, &encoder, opening);
	events_writer_deinit(&encoder.events);
}

static struct segment *begin_segment(struct flight *self)
{
	struct segment *segment =
		NEW_WITH(struct segment, .start = self->latest, .end = self->latest, .users = 1);
	uint64_t size = 0;
	size_t first = self->segments.count;

	if (first)
		flush(self, &self->encoder, &self->segments.at[first - 1]->events);
	write_opening(self, &segment->opening);
	for (; first && self->segments.at[first - 1]->end + self->last >= self->latest; first--) {
		const struct segment *older = self->segments.at[first - 1];

		size += older->opening.size + older->events.size;
		if (size > self->most_bytes && first < self->segments.count) {
			self->dropped_until = older->end;
			break;
		}
	}
	for (size_t i = 0; i < first; i++)
		segment_release(self->segments.at[i]);
	*array_add(&self->segments) = segment;
	self->segments.count -= first;
	memmove(self->segments.at, self->segments.at + first,
		self->segments.count * sizeof(segment));
	return segment;
}

static void destroy_stack(void *pointer)
{
	struct flight_stack *stack = pointer;

	array_each(opener, &stack->openers)
		held_event_deinit(opener);
	free(stack->openers.at);
	free(stack);
}

static struct flight_stack *stack_of(struct flight *self, uint64_t key)
{
	if (self->current && self->current_key == key)
		return self->current;
	if (self->current && !self->current->openers.count) {
		map_remove(&self->stacks, self->current_key);
		destroy_stack(self->current);
	}
	self->current = map_get(&self->stacks, key) ?: NEW(struct flight_stack);
	map_put(&self->stacks, self->current_key = key, self->current);
	return self->current;
}

static void follow(struct flight *self, const struct event *event)
{
	struct flight_stack *stack = stack_of(self, event->stack);

	for (const struct event *top;
	     (top = stack_top(&stack->openers)) &&
	     (top->level > event->level ||
	      (top->level == event->level && top->depth >= event->depth));) {
		held_event_deinit(top);
		stack->finished = --stack->openers.count ? stack->finished + 1 : 0;
	}
	if (event_opens_call(event))
		held_event_init(array_add(&stack->openers), event);
}

static struct snapshot take_snapshot(struct flight *self, const struct event *end)
{
	struct snapshot snapshot = { .end = { .at.time = self->latest,
					      .early_end = end->early_end } };
	struct encoder encoder = { .events.names = &self->names };

	begin_segment(self);
	/* If the window has no event, a segment that is only an opening stands for it. */
	if (self->segments.count == 1)
		begin_segment(self);
	array_each(segment, &self->segments) {
		if (segment != stack_top(&self->segments))
			(*array_add(&snapshot.segments) = *segment)->users++;
	}
	encode(self, &encoder,
	       &(struct event){ snapshot.end.at, EVENT_LOSS, .loss = LOSS_GUARD,
				.lost_calls = self->guard_bound },
	       &snapshot.closing);
	flush(self, &encoder, &snapshot.closing);
	events_writer_deinit(&encoder.events);
	array_each(each, &self->described) {
		struct counted_chunk *copy = array_add(&snapshot.names);

		*copy = *each;
		copy->chunk.packed.at = must_copy(each->chunk.packed.at, each->chunk.packed.count);
	}
	snapshot.names.size = self->described.size;
	if (self->dropped_until + self->last > self->latest && self->dropped_until)
		notice("only the last %" PRIu64 " ms fit in a quarter of --max-size",
		       (self->latest - self->dropped_until) / NS_PER_MS);
	return snapshot;
}

static void put_event(struct event_sink *input, const struct event *event)
{
	struct flight *self = container_of(input, struct flight, input);
	struct segment *segment =
		self->segments.count ? self->segments.at[self->segments.count - 1] : NULL;

	self->latest = MAX(self->latest, event->at.time);
	if (event->kind == EVENT_SNAPSHOT ||
	    (event->kind == EVENT_LOSS && event->loss == LOSS_GUARD))
		self->guard_bound = event->lost_calls;
	if (event->kind == EVENT_SNAPSHOT || event->kind == EVENT_END) {
		struct snapshot snapshot = take_snapshot(self, event);

		if (event->kind == EVENT_SNAPSHOT)
			return snapshot_files_add(&self->snapshots, &snapshot);
		snapshot_write(&snapshot, &self->file);
		return snapshot_deinit(&snapshot);
	}
	if (event->kind == EVENT_TICK || (event->kind == EVENT_LOSS && event->loss == LOSS_GUARD))
		return;
	if (!segment ||
	    self->latest - segment->start >= MAX(self->last / SEGMENTS, SHORTEST_SEGMENT) ||
	    segment->events.size >= self->most_bytes / SEGMENTS)
		segment = begin_segment(self);
	encode(self, &self->encoder, event, &segment->events);
	segment->end = self->latest;
	if (event_has_stack(event->kind))
		follow(self, event);
}

int flight_create(struct flight **out, const struct recorder_options *options,
		  const struct trace_info *info, uint64_t last)
{
	struct flight *self = *out = NEW(struct flight);
	int error = chunk_writer_init(&self->file, options->path);

	self->input.put = put_event;
	self->last = last;
	self->most_bytes = options->max_size / 4;
	self->snapshots = (struct snapshot_files){ options->path, options->max_size };
	self->names = (struct names_writer){ options->module_id, options->context };
	self->encoder.events.names = &self->names;
	info_encode(info, &self->scratch);
	chunk_list_add(&self->described, &self->file, CHUNK_INFO, &self->scratch, 0);
	return error;
}

int flight_destroy(struct flight *self)
{
	if (!self)
		return 0;

	int error = snapshot_files_deinit(&self->snapshots);

	error = chunk_writer_deinit(&self->file) ?: error;
	array_each(segment, &self->segments)
		segment_release(*segment);
	free(self->segments.at);
	free(self->scratch.at);
	map_deinit(&self->stacks, destroy_stack);
	chunk_list_deinit(&self->described);
	events_writer_deinit(&self->encoder.events);
	names_writer_deinit(&self->names);
	free(self);
	return error;
}

struct event_sink *flight_input(struct flight *self)
{
	return &self->input;
}
