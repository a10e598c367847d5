/* Holds a root call's events until it is known whether they are to be saved. */
#include "filter/held_root.h"

#include "filter/root_test.h"

void held_event_init(struct event *held, const struct event *event)
{
	*held = *event;
	if (event->at.task.cgroup)
		((struct cgroup *)event->at.task.cgroup)->holds++;
	if (event->arguments)
		held->arguments = arguments_copy(event->arguments);
	if (event->backtrace)
		held->backtrace = must_copy(event->backtrace, backtrace_size(event->backtrace));
	if (event->readings)
		held->readings = must_copy(event->readings, event->readings->size);
	if (event->text)
		held->text = must_strdup(event->text);
}

void held_event_deinit(const struct event *held)
{
	if (held->at.task.cgroup)
		((struct cgroup *)held->at.task.cgroup)->holds--;
	free((void *)held->arguments);
	free((void *)held->backtrace);
	free((void *)held->readings);
	free((void *)held->text);
}

void held_root_add(struct held_root *self, const struct event *event)
{
	held_event_init(array_add(&self->events), event);
	if (!event_has_stack(event->kind) || event->kind == EVENT_COMMENT)
		return;
	self->open -= self->depths[event->level];
	self->depths[event->level] = event->depth + event_opens_call(event);
	self->open += self->depths[event->level];
}

void held_root_clear(struct held_root *self)
{
	array_each(held, &self->events)
		held_event_deinit(held);
	array_release(&self->events);
}

static bool has_returned(const struct held_root *self, const struct event *last)
{
	return last->kind == EVENT_EXIT && last->level == held_root_first(self)->level;
}

bool held_root_is_whole(const struct held_root *self, const struct event *last)
{
	return held_root_first(self)->kind == EVENT_ENTRY && has_returned(self, last);
}

bool held_root_passes(const struct held_root *self, const struct event *last,
		      const struct root_test *test, bool no_sleep_time)
{
	const struct event *first = held_root_first(self);
	uint64_t slept = no_sleep_time ? last->slept - first->slept : 0;
	struct step close = { .at.time = last->at.time,
			      .gap = last->kind == EVENT_TASK_END ? GAP_UNFINISHED : GAP_NONE,
			      .timed = held_root_is_whole(self, last),
			      .duration = time_between(first->at.time + slept, last->at.time) };

	if (last->written & WRITTEN_TEXT) {
		close.timed = last->has_duration;
		close.duration = last->duration;
	}
	if (has_returned(self, last) && last->has_retval)
		close.error = retval_error(last->retval, last->function->prototype);
	return root_test_passes(test, &close, first->at.time);
}
