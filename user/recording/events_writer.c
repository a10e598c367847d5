/* Encodes events into the contents of a chunk that decodes alone. */
#include "recording/events_writer.h"

#include "recording/format.h"

struct written_task {
	struct task task;
	uint32_t number;
};

void events_writer_deinit(struct events_writer *self)
{
	open_calls_deinit(&self->open);
	map_deinit(&self->tasks, free);
	free(self->operations.at);
	free(self->times.at);
	free(self->fields.at);
}

void events_finish_chunk(struct events_writer *self, struct bytes *out)
{
	put_section(out, &self->operations);
	put_bytes(out, self->times.at, self->times.count);
	map_deinit(&self->tasks, free);
	self->times.count = self->task_count = self->time = self->slept = 0;
	self->placed = false;
	self->states[0] = self->states[1] = (struct moment){};
	self->chunk++;
}

static void put_operation(struct events_writer *self, uint8_t operation)
{
	*array_add(&self->operations) = operation;
}

static void put_timed(struct events_writer *self, uint8_t operation, const struct event *event)
{
	put_operation(self, operation);
	put_signed(&self->times, (int64_t)(event->at.time - self->time));
	self->time = event->at.time;
}

/* Writes `self->fields` as one operation. It has a time unless `event` is NULL. */
static void put_sized(struct events_writer *self, enum sized_kind kind, const struct event *event)
{
	if (event)
		put_timed(self, OP_SIZED | OP_TIMED, event);
	else
		put_operation(self, OP_SIZED);
	put_number(&self->operations, kind);
	put_section(&self->operations, &self->fields);
}

static uint32_t put_task(struct events_writer *self, const struct task *task)
{
	struct written_task *written = map_get(&self->tasks, task->tid);
	struct bytes *out = &self->operations;

	if (written && memcmp(&written->task, task, sizeof(*task)) == 0)
		return written->number;
	written = written ?: NEW(struct written_task);
	*written = (struct written_task){ *task, self->task_count++ };
	map_put(&self->tasks, task->tid, written);
	put_operation(self, OP_TASK | (task->cgroup ? OP_HAS_CGROUP : 0));
	put_number(out, task->tid);
	put_number(out, task->pid);
	put_number(out, task->parent_pid);
	put_string(out, task->comm);
	if (task->cgroup)
		put_number(out, names_put_cgroup(self->names, task->cgroup));
	return written->number;
}

static void put_place(struct events_writer *self, const struct event *event)
{
	const struct event *last = &self->place;
	struct bytes *out = &self->operations;

	if (self->placed && last->stack == event->stack && last->level == event->level &&
	    last->at.cpu == event->at.cpu &&
	    memcmp(&last->at.task, &event->at.task, sizeof(struct task)) == 0)
		return;

	uint32_t task = put_task(self, &event->at.task);

	put_operation(self, OP_PLACE);
	put_number(out, event->stack);
	put_number(out, event->level);
	put_number(out, event->at.cpu);
	put_number(out, task);
	self->place = *event;
	self->placed = true;
}

static void put_state(struct events_writer *self, const struct event *event)
{
	bool exit = event->kind == EVENT_EXIT;
	struct moment *state = &self->states[exit];

	if (state->context == event->at.context && strcmp(state->flags, event->at.flags) == 0)
		return;
	*state = event->at;
	put_operation(self, OP_STATE | (exit ? OP_FOR_EXITS : 0));
	put_number(&self->operations, to_disk(disk_contexts, state->context));
	put_string(&self->operations, state->flags);
}

/* Before a stack's first event in a chunk, for a reader that lacks the chunk before. */
static void put_open_calls(struct events_writer *self, struct open_stack *stack)
{
	bool described = stack->chunk == self->chunk + 1;

	stack->chunk = self->chunk + 1;
	if (described || open_stack_is_empty(stack))
		return;
	for (int level = 0; level < CONTEXT_LEVELS; level++) {
		put_number(&self->fields, stack->levels[level].count);
		array_each(function, &stack->levels[level])
			put_number(&self->fields, names_put_function(self->names, *function));
	}
	put_sized(self, SIZED_OPEN_CALLS, NULL);
}

static uint8_t slept_flag(const struct events_writer *self, const struct event *event)
{
	return event->slept != self->slept ? OP_HAS_SLEPT : 0;
}

static void put_slept(struct events_writer *self, const struct event *event)
{
	if (event->slept != self->slept)
		put_number(&self->operations, self->slept = event->slept);
}

static void put_arguments(struct bytes *out, const struct arguments *arguments)
{
	uint32_t strings = 0;

	put_number(out, arguments->count << 1 | arguments->followed);
	for (uint32_t i = 0; i < arguments->count; i++)
		put_signed(out, (int64_t)arguments->words[i]);
	for (int i = 0; i < FETCH_ARGS; i++)
		strings |= (arguments->strings[i] != NULL) << i;
	put_number(out, strings);
	for (int i = 0; i < FETCH_ARGS; i++) {
		if (arguments->strings[i])
			put_string(out, arguments->strings[i]);
	}
}

static void put_readings(struct events_writer *self, const struct readings *readings)
{
	readings_each(reading, readings)
	{
		bool is_number = reading->size == sizeof(reading->number);

		put_number(&self->fields, reading->term);
		put_number(&self->fields, (reading->shown ? READING_SHOWN : 0) |
						  (is_number ? READING_IS_NUMBER : 0));
		put_signed(&self->fields, is_number ? (int64_t)reading->number : reading->size);
		put_bytes(&self->fields, reading->text, is_number ? 0 : reading->size);
	}
	put_operation(self, OP_DETAIL);
	put_number(&self->operations, DISK_READINGS);
	put_section(&self->operations, &self->fields);
}

static void put_entry(struct events_writer *self, const struct event *event)
{
	struct bytes *out = &self->operations;

	put_timed(self,
		  OP_ENTRY | slept_flag(self, event) | (event->arguments ? OP_HAS_VALUES : 0) |
			  (event->backtrace ? OP_HAS_BACKTRACE : 0) |
			  (event->tail_call ? OP_TAIL_CALL : 0),
		  event);
	put_number(out, names_put_function(self->names, event->function));
	put_number(out, names_put_site(self->names, event->site));
	put_slept(self, event);
	if (event->arguments)
		put_arguments(out, event->arguments);
	if (!event->backtrace)
		return;
	put_number(out, event->backtrace->count);
	for (uint32_t i = 0; i < event->backtrace->count; i++)
		put_number(out, names_put_site(self->names, event->backtrace->sites[i]));
}

static void put_exit(struct events_writer *self, const struct event *event)
{
	put_timed(self, OP_EXIT | slept_flag(self, event) | (event->has_retval ? OP_HAS_VALUES : 0),
		  event);
	put_slept(self, event);
	if (event->has_retval)
		put_signed(&self->operations, (int64_t)event->retval);
	/* A live trace works out `own_errors` when a function first fails, so describe it again. */
	if (event->has_retval && event->function->own_errors)
		names_put_function(self->names, event->function);
}

static void put_call(struct events_writer *self, enum sized_kind kind, const struct event *event)
{
	put_number(&self->fields, names_put_function(self->names, event->function));
	put_sized(self, kind, event);
}

void events_write(struct events_writer *self, const struct event *event)
{
	struct open_level *level = NULL;

	if (event_has_stack(event->kind)) {
		struct open_stack *stack = open_calls_stack(&self->open, event->stack);

		level = &stack->levels[event->level];
		put_place(self, event);
		put_open_calls(self, stack);
		put_state(self, event);
	}
	if (unlikely(event->readings))
		put_readings(self, event->readings);
	switch (event->kind) {
	case EVENT_ENTRY:
		*array_add(level) = event->function;
		return put_entry(self, event);
	case EVENT_EXIT:
		level->count--;
		return put_exit(self, event);
	case EVENT_OPEN_CALL:
		*array_add(level) = event->function;
		return put_call(self, SIZED_OPEN_CALL, event);
	case EVENT_UNWIND:
		put_number(&self->fields, level->count = MIN(level->count, event->depth));
		return put_sized(self, SIZED_UNWIND, event);
	case EVENT_TASK_END:
		level->count = 0;
		return put_sized(self, SIZED_TASK_END, event);
	case EVENT_STRAY_EXIT:
		return put_call(self, SIZED_STRAY_EXIT, event);
	case EVENT_TOO_DEEP:
		return put_call(self, SIZED_TOO_DEEP, event);
	case EVENT_LOSS:
		put_number(&self->fields, event->at.cpu);
		put_number(&self->fields, to_disk(disk_losses, event->loss));
		put_number(&self->fields, event->lost_calls);
		put_number(&self->fields, event->lost_events);
		return put_sized(self, SIZED_LOSS, event);
	case EVENT_TICK:
		return put_timed(self, OP_TICK, event);
	case EVENT_COMMENT:
	case EVENT_SNAPSHOT:
	case EVENT_END:
		break;
	}
}
