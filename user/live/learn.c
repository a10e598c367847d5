/* Notes which functions run, so that a second attach can leave out the rest. */
#include "live/learn.h"

static void put_event(struct event_sink *sink, const struct event *event)
{
	struct learner *self = container_of(sink, struct learner, sink);

	/* A hardirq only happens to land in a root. A softirq often does the root's own work. */
	if (event->kind == EVENT_ENTRY && event->at.context < CONTEXT_HARDIRQ)
		*array_item(&self->ran, event->function->id) = true;
	else if (event->kind == EVENT_LOSS && event->loss != LOSS_GUARD)
		self->lost += event->lost_calls;
}

void learner_init(struct learner *self)
{
	*self = (struct learner){ .sink.put = put_event };
}

void learner_deinit(struct learner *self)
{
	free(self->ran.at);
}

int learner_apply(struct learner *self, struct live_names *names, struct selection *selection,
		  const char *list)
{
	struct writer *writer = NULL;
	size_t count = 0;

	if (!self->ran.count)
		return fail(ENODATA, "no root ran while learning; give --learn more time");

	int error = list ? writer_create(&writer, list, 0666) : 0;

	array_each(point, &names->plan->points) {
		const struct function *function = live_names_function(names, point);
		bool ran = function->id < self->ran.count && self->ran.at[function->id];

		count += ran;
		if (!ran && !(point->roles & ROLE_NAMED))
			*selection_roles(selection, point->symbol) &= ~ROLE_TRACED;
		if (ran && writer)
			writer_format(writer, "%s\n", function->symbol);
	}
	notice("learned %zu functions; any other is missing from now on", count);
	if (self->lost)
		notice("%" PRIu64
		       " calls were lost while learning, and rare functions may be among them",
		       self->lost);
	return writer_destroy(writer) ?: error;
}
