/* Holds each root until it ends, as one that began earlier may never end and must not be shown. */
#include "filter/root_counter.h"

static void settle(struct root_counter *self, const struct waiting_root *root,
		   const struct event *last)
{
	bool kept =
		self->left && held_root_passes(&root->held, last, &self->test, self->no_sleep_time);

	if (!self->left)
		return;
	waiting_root_send(root, kept, self->out);
	*self->rejected += !kept;
	self->left -= kept;
	*self->enough |= !self->left;
}

static void put_event(struct event_sink *sink, const struct event *event)
{
	struct root_counter *self = container_of(sink, struct root_counter, sink);
	bool final = event->kind == EVENT_END ||
		     (event->kind == EVENT_LOSS && event->loss == LOSS_GUARD);

	if (event->kind == EVENT_END) {
		autofree struct waiting_root_list running = waiting_roots_list(&self->roots);

		array_each(root, &running)
			settle(self, *root, &(struct event){ event->at, EVENT_TASK_END });
	}
	if (!self->left && !final)
		return;
	if (!waiting_roots_take(&self->roots, event)) {
		if (!event_has_stack(event->kind))
			self->out->put(self->out, event);
		return;
	}

	struct waiting_root *ended = waiting_roots_put(&self->roots, event);

	if (ended) {
		settle(self, ended, event);
		waiting_root_destroy(&self->roots, ended);
	}
}

struct event_sink *root_counter_init(struct root_counter *self)
{
	self->sink.put = put_event;
	self->roots.limit = MANY_HELD_EVENTS;
	return &self->sink;
}

void root_counter_deinit(struct root_counter *self)
{
	waiting_roots_deinit(&self->roots);
}
