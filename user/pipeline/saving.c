/* Saves a source's events as a recording on their way to a sink. */
#include "pipeline/saving.h"

#include "filter/held_root.h"
#include "recording/chunk_writer.h"

struct pending_root {
	struct held_root held;
	bool too_long; /* to hold, so it is saved untested; a replay applies the test again */
};

static bool has_room(const struct saving *self)
{
	return self->flight || recorder_has_room(self->recorder);
}

static void release(struct saving *self, struct pending_root *root, bool save)
{
	array_each(held, &root->held.events) {
		if (save && has_room(self))
			self->store->put(self->store, held);
		if (save)
			self->ticks_until = held->at.time + TICKS_AFTER_EVENTS;
	}
	self->held -= root->held.events.count;
	held_root_clear(&root->held);
}

/*
 * Drops only what no replay could want. So a root with a gap is saved, and the time asleep counts
 * even under nosleep-time, which a replay can turn off.
 */
static void hold(struct saving *self, const struct event *event)
{
	struct pending_root *root = map_get(&self->roots, event->stack) ?: NEW(struct pending_root);
	struct held_root *held = &root->held;

	map_put(&self->roots, event->stack, root);
	held_root_add(held, event);
	root->too_long |= ++self->held > HELD_EVENTS;
	if (root->too_long || !held->open)
		release(self, root,
			root->too_long || !held_root_is_whole(held, event) ||
				held_root_passes(held, event, &self->test, false));
	if (!held->open) {
		map_remove(&self->roots, event->stack);
		free(root);
	}
}

static void save_tested(struct saving *self, const struct event *event)
{
	if (event->kind == EVENT_END) {
		map_each(entry, &self->roots)
			release(self, entry->value, true);
	}
	/* Ticks matter only for a while after something was saved. */
	if (event_has_stack(event->kind))
		hold(self, event);
	else if (event->kind != EVENT_TICK || event->at.time < self->ticks_until)
		self->store->put(self->store, event);
}

/* What cannot be saved is not shown either, so that a replay prints what this run prints. */
static void put_event(struct event_sink *sink, const struct event *event)
{
	struct saving *self = container_of(sink, struct saving, sink);
	struct event end;
	bool final = event->kind == EVENT_END ||
		     (event->kind == EVENT_LOSS && event->loss == LOSS_GUARD);

	if (!final && !has_room(self)) {
		self->unsaved += event->kind == EVENT_ENTRY ? 1 : event->lost_calls;
		return;
	}
	if (unlikely(event->kind == EVENT_END && *self->stop)) {
		end = *event;
		end.early_end = self->recorder && recorder_ran_out_of_room(self->recorder) ?
					END_NO_ROOM :
					END_FAILED;
		event = &end;
	}
	if (root_test_is_set(&self->test))
		save_tested(self, event);
	else
		self->store->put(self->store, event);
	self->out->put(self->out, event);
}

int saving_init(struct saving *self, struct source *source, const struct view *view,
		const struct files *files, struct event_sink *out, int *stop)
{
	const struct recorder_options options = { files->record,
						  files->max_size ?: DEFAULT_RECORDING_SIZE,
						  source->module_id, source, stop };
	struct trace_info info = source->info;

	*self = (struct saving){ { put_event }, out, stop, .test = view->root_test };
	info.view = *view;

	int error = chunk_writer_claim(files->record, self) ?:
			    files->last ?
			    flight_create(&self->flight, &options, &info, files->last) :
			    recorder_create(&self->recorder, &options, &info);

	if (!error)
		self->store =
			files->last ? flight_input(self->flight) : recorder_input(self->recorder);
	return error;
}

int saving_deinit(struct saving *self)
{
	if (self->unsaved)
		notice("%" PRIu64 " later calls were collected, but not saved", self->unsaved);
	map_each(entry, &self->roots)
		release(self, entry->value, false);
	map_deinit(&self->roots, free);
	claims_release(self);
	return recorder_destroy(self->recorder) ?: flight_destroy(self->flight);
}
