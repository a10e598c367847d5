/* Holds each root call's events until it returns, so that only roots which pass a test are saved.
 */
#include "recording/root_saver.h"

#define HELD_EVENTS 100000

struct held_stack {
	ARRAY(struct held_event) events;
	uint16_t depths[LANES];
	bool saving; /* the start of this root has gone to the recorder */
	bool cut; /* for a taker: only its first and latest events are held */
};

struct root_saver {
	struct root_test test;
	struct recorder *recorder;
	struct root_taker *taker; /* in its place */
	struct map stacks;
	size_t held;
	uint64_t ticks_until;
};

struct extras {
	struct arguments arguments;
	char strings[FETCH_ARGS][STRING_SIZE];
	struct backtrace backtrace;
};

static void hold(struct root_saver *self, struct held_stack *stack, const struct event *event)
{
	struct held_event *held = array_add(&stack->events);
	size_t sites = event->backtrace ? event->backtrace->count * sizeof(void *) : 0;

	*held = (struct held_event){ *event };
	self->held++;
	if (event->at.task.cgroup)
		((struct cgroup *)event->at.task.cgroup)->holds++;
	if (!event->arguments && !event->backtrace)
		return;

	struct extras *extras = held->extras = must_alloc(1, sizeof(*extras) + sites);

	if (event->backtrace)
		held->event.backtrace = memcpy(&extras->backtrace, event->backtrace,
					       sizeof(struct backtrace) + sites);
	if (!event->arguments)
		return;
	extras->arguments = *event->arguments;
	held->event.arguments = &extras->arguments;
	for (int i = 0; i < FETCH_ARGS; i++) {
		if (event->arguments->strings[i])
			extras->arguments.strings[i] = strncpy(
				extras->strings[i], event->arguments->strings[i], STRING_SIZE - 1);
	}
}

static void release(const struct held_event *held)
{
	if (held->event.at.task.cgroup)
		((struct cgroup *)held->event.at.task.cgroup)->holds--;
	free(held->extras);
}

static void empty(struct root_saver *self, struct held_stack *stack, bool save)
{
	array_each(held, &stack->events) {
		if (save && recorder_has_room(self->recorder))
			recorder_put(self->recorder, &held->event);
		if (save)
			self->ticks_until = held->event.at.time + TICKS_AFTER_EVENTS;
		release(held);
	}
	self->held -= stack->events.count;
	free(stack->events.at);
	stack->events = (__typeof__(stack->events)){};
}

static bool is_whole(const struct held_stack *stack, const struct event *last)
{
	return stack->events.at[0].event.kind == EVENT_ENTRY && last->kind == EVENT_EXIT &&
	       !last->depth && last->lane == stack->events.at[0].event.lane;
}

/* `last` is the event that left the stack empty. */
static bool may_pass(const struct root_saver *self, const struct held_stack *stack,
		     const struct event *last)
{
	const struct event *first = &stack->events.at[0].event;

	if (first->kind != EVENT_ENTRY || last->kind != EVENT_EXIT)
		return true;
	return root_test_passes(
		&self->test, last->at.time - first->at.time,
		last->has_retval ? retval_error(last->retval, last->function->prototype) : 0);
}

static void offer(struct root_saver *self, struct held_stack *stack, const struct event *last,
		  bool ended)
{
	if (ended) {
		if (is_whole(stack, last) && may_pass(self, stack, last))
			self->taker->take(self->taker, stack->events.at,
					  stack->cut ? 0 : stack->events.count);
		empty(self, stack, false);
		return;
	}
	for (; stack->events.count > 1 && (stack->cut || self->held > HELD_EVENTS); self->held--) {
		release(&stack->events.at[--stack->events.count]);
		stack->cut = true;
	}
}

static void put_on_stack(struct root_saver *self, const struct event *event)
{
	struct held_stack *stack = map_get(&self->stacks, event->stack) ?: NEW(struct held_stack);
	uint32_t depth = 0;

	map_put(&self->stacks, event->stack, stack);
	stack->depths[event->lane] =
		event->depth + (event->kind == EVENT_ENTRY || event->kind == EVENT_OPEN_CALL);
	for (int lane = 0; lane < LANES; lane++)
		depth += stack->depths[lane];
	hold(self, stack, event);
	stack->saving |= self->held > HELD_EVENTS;
	if (self->taker)
		offer(self, stack, event, !depth);
	else if (stack->saving || !depth)
		empty(self, stack, stack->saving || may_pass(self, stack, event));
	if (!depth) {
		map_remove(&self->stacks, event->stack);
		free(stack);
	}
}

void root_saver_put(struct root_saver *self, const struct event *event)
{
	if (event->kind < EVENT_LOSS) {
		put_on_stack(self, event);
		return;
	}
	if (self->taker)
		return;
	if (event->kind == EVENT_END) {
		map_each(entry, &self->stacks)
			empty(self, entry->value, true);
	}
	/* Ticks matter only for a while after something was saved. */
	if (event->kind != EVENT_TICK || event->at.time < self->ticks_until)
		recorder_put(self->recorder, event);
}

struct root_saver *root_saver_create(const struct root_test *test, struct recorder *recorder)
{
	struct root_saver *self = NEW(struct root_saver);

	self->test = *test;
	self->recorder = recorder;
	return self;
}

struct root_saver *root_saver_create_for(const struct root_test *test, struct root_taker *taker)
{
	struct root_saver *self = root_saver_create(test, NULL);

	self->taker = taker;
	return self;
}

void root_saver_destroy(struct root_saver *self)
{
	if (!self)
		return;
	map_each(entry, &self->stacks)
		empty(self, entry->value, false);
	map_deinit(&self->stacks, free);
	free(self);
}
