/* Decodes the contents of an events chunk. Trusts none of it. */
#include "recording/events_reader.h"

#include "base/text.h"
#include "recording/format.h"

struct decoding {
	struct events_reader *reader;
	struct cursor operations, times;
	struct event event; /* keeps the time and the place from one operation to the next */
	struct open_stack *stack; /* `nowhere` before the first place */
	struct open_stack nowhere; /* stays empty */
	struct moment states[2]; /* for entries and the rest; for exits */
	struct arguments arguments;
};

void events_reader_deinit(struct events_reader *self)
{
	open_calls_deinit(&self->open);
	free(self->tasks.at);
	free(self->backtrace);
}

void events_forget_open_calls(struct events_reader *self)
{
	map_each(entry, &self->open.stacks)
		self->out->put(self->out, &(struct event){ .kind = EVENT_UNWIND,
							   .stack = entry->key,
							   .at.time = self->latest });
	open_calls_deinit(&self->open);
}

static void read_task(struct decoding *self, uint8_t operation)
{
	struct task *task = array_add(&self->reader->tasks);

	*task = (struct task){ .tid = get_number(&self->operations) };
	task->pid = get_number(&self->operations);
	task->parent_pid = get_number(&self->operations);
	strncpy(task->comm, get_string(&self->operations), COMM_SIZE - 1);
	if (operation & OP_HAS_CGROUP)
		task->cgroup =
			names_lookup(self->reader->names->cgroups, get_number(&self->operations));
}

static void read_place(struct decoding *self)
{
	struct event *event = &self->event;
	struct cursor *in = &self->operations;

	event->stack = get_number(in);
	event->level = get_below(in, CONTEXT_LEVELS);
	event->at.cpu = get_below(in, EVENT_MAX_CPUS);

	size_t task = get_below(in, self->reader->tasks.count);

	if (in->bad)
		return;
	event->at.task = self->reader->tasks.at[task];
	self->stack = open_calls_stack(&self->reader->open, event->stack);
}

static void read_state(struct decoding *self, struct moment *state)
{
	state->context = disk_contexts[get_below(&self->operations, ARRAY_SIZE(disk_contexts))];
	strncpy(state->flags, get_string(&self->operations), FLAGS_SIZE - 1);
	text_make_printable(state->flags, strlen(state->flags));
}

static const struct function *get_function(struct decoding *self)
{
	uint32_t number = get_below(&self->operations, ID_LIMIT);

	return self->operations.bad ? NULL : names_function(self->reader->names, number);
}

static const struct call_site *get_site(struct decoding *self)
{
	return names_lookup(self->reader->names->sites, get_number(&self->operations));
}

static void advance_time(struct decoding *self)
{
	self->event.at.time += get_signed(&self->times);
	self->reader->latest = MAX(self->reader->latest, self->event.at.time);
}

/* Fails if the chunk has given no place yet. */
static struct open_level *current_level(struct decoding *self)
{
	if (self->stack == &self->nowhere)
		cursor_fail(&self->operations);
	return &self->stack->levels[self->event.level];
}

/* Sets the time and state of an event on a stack. */
static in_line struct open_level *begin_event(struct decoding *self, bool exit)
{
	advance_time(self);
	self->event.at.context = self->states[exit].context;
	memcpy(self->event.at.flags, self->states[exit].flags, FLAGS_SIZE);
	return current_level(self);
}

static void send(struct decoding *self, const struct event *event)
{
	if (!self->operations.bad && !self->times.bad)
		self->reader->out->put(self->reader->out, event);
}

static in_line void send_on(struct decoding *self, struct open_level *level, enum event_kind kind)
{
	self->event.kind = kind;
	self->event.depth = level->count;

	bool opens = event_opens_call(&self->event);

	if (opens && level->count >= EVENT_MAX_DEPTH)
		cursor_fail(&self->operations);
	send(self, &self->event);
	if (opens && !self->operations.bad)
		*array_add(level) = self->event.function;
}

/* Opens the calls whose entries were in a missing chunk, at the time of the next event. */
static void read_open_calls(struct decoding *self)
{
	bool known = !open_stack_is_empty(self->stack);
	struct cursor times = self->times;
	const struct event place = self->event;

	self->event.at.time += get_signed(&times);
	self->event.at.flags[0] = '\0';
	for (self->event.level = 0; self->event.level < CONTEXT_LEVELS; self->event.level++) {
		self->event.at.context = disk_contexts[self->event.level];
		for (size_t count = get_below(&self->operations, EVENT_MAX_DEPTH + 1); count--;) {
			self->event.function = get_function(self);
			if (!known)
				send_on(self, current_level(self), EVENT_OPEN_CALL);
		}
	}
	self->event = place;
}

static void read_arguments(struct decoding *self)
{
	struct arguments *arguments = &self->arguments;
	struct cursor *in = &self->operations;
	uint32_t head = get_below(in, 2 * MAX_ARG_WORDS + 2);

	*arguments = (struct arguments){ .count = head >> 1, .followed = head & 1 };
	for (uint32_t i = 0; i < arguments->count; i++)
		arguments->words[i] = get_signed(in);
	for (uint32_t strings = get_below(in, 1 << FETCH_ARGS), i = 0; strings; strings >>= 1, i++)
		arguments->strings[i] = strings & 1 ? get_string(in) : NULL;
	self->event.arguments = arguments;
}

static void read_backtrace(struct decoding *self)
{
	struct backtrace **backtrace = &self->reader->backtrace;

	*backtrace =
		*backtrace ?: must_alloc(1, sizeof(**backtrace) + EVENT_MAX_DEPTH * sizeof(void *));
	(*backtrace)->count = 0;
	for (size_t count = get_below(&self->operations, EVENT_MAX_DEPTH); count--;) {
		const struct call_site *site = get_site(self);

		if (site)
			(*backtrace)->sites[(*backtrace)->count++] = site;
	}
	self->event.backtrace = *backtrace;
}

static void read_entry(struct decoding *self, uint8_t operation)
{
	struct event *event = &self->event;
	struct open_level *level = begin_event(self, false);

	event->function = get_function(self);
	event->site = get_site(self);
	event->tail_call = operation & OP_TAIL_CALL;
	if (operation & OP_HAS_SLEPT)
		event->slept = get_number(&self->operations);
	if (operation & OP_HAS_VALUES)
		read_arguments(self);
	if (operation & OP_HAS_BACKTRACE)
		read_backtrace(self);
	send_on(self, level, EVENT_ENTRY);
	self->reader->calls++;
	event->site = NULL;
	event->arguments = NULL;
	event->backtrace = NULL;
	event->readings = NULL;
	event->tail_call = false;
}

static void read_exit(struct decoding *self, uint8_t operation)
{
	struct event *event = &self->event;
	struct open_level *level = begin_event(self, true);

	if (!level->count) {
		cursor_fail(&self->operations);
		return;
	}
	if (operation & OP_HAS_SLEPT)
		event->slept = get_number(&self->operations);
	event->has_retval = operation & OP_HAS_VALUES;
	event->retval = event->has_retval ? get_signed(&self->operations) : 0;
	event->function = level->at[--level->count];
	send_on(self, level, EVENT_EXIT);
	event->has_retval = false;
	event->readings = NULL;
}

/* An event whose only field is a function. */
static void read_call(struct decoding *self, enum event_kind kind)
{
	struct open_level *level = begin_event(self, false);

	self->event.function = get_function(self);
	send_on(self, level, kind);
}

/* An event that ends calls without their exits. */
static void read_unwind(struct decoding *self, enum event_kind kind)
{
	struct open_level *level = begin_event(self, false);

	level->count = kind == EVENT_UNWIND ? get_below(&self->operations, level->count + 1) : 0;
	send_on(self, level, kind);
}

/* A cause that only a newer version knows counts as damage, so that its calls are still counted. */
static void read_loss(struct decoding *self)
{
	advance_time(self);

	struct event event = { .kind = EVENT_LOSS, .at.time = self->event.at.time };
	uint64_t cause;

	event.at.cpu = get_below(&self->operations, EVENT_MAX_CPUS);
	cause = get_number(&self->operations);
	event.loss = from_disk(disk_losses, cause, LOSS_DAMAGED);
	event.lost_calls = get_number(&self->operations);
	event.lost_events = get_number(&self->operations);
	self->reader->skipped |= cause >= ARRAY_SIZE(disk_losses);
	send(self, &event);
}

/* Returns false, having read nothing, for a kind that this version does not know. */
static out_of_line bool read_fields(struct decoding *self, enum sized_kind kind)
{
	switch (kind) {
	case SIZED_OPEN_CALLS:
		read_open_calls(self);
		return true;
	case SIZED_OPEN_CALL:
		read_call(self, EVENT_OPEN_CALL);
		return true;
	case SIZED_UNWIND:
		read_unwind(self, EVENT_UNWIND);
		return true;
	case SIZED_STRAY_EXIT:
		read_call(self, EVENT_STRAY_EXIT);
		return true;
	case SIZED_TOO_DEEP:
		read_call(self, EVENT_TOO_DEEP);
		return true;
	case SIZED_TASK_END:
		read_unwind(self, EVENT_TASK_END);
		return true;
	case SIZED_LOSS:
		read_loss(self);
		return true;
	}
	return false;
}

/* A string of eight bytes is stored as a number too. */
static void read_readings(struct decoding *self)
{
	union readings_buffer *buffer = &self->reader->readings;
	struct cursor *in = &self->operations;

	readings_clear(buffer);
	while (in->at < in->end) {
		uint32_t term = get_below(in, MAX_TERMS);
		uint64_t flags = get_number(in), number = get_signed(in);
		size_t size = flags & READING_IS_NUMBER ? 0 : number;

		if (size > MIN(TERM_TEXT_SIZE, (size_t)(in->end - in->at)))
			size = cursor_fail(in);
		(flags & READING_IS_NUMBER ? readings_add(buffer, term, &number, sizeof(number)) :
					     readings_add(buffer, term, in->at, size))
			->shown = flags & READING_SHOWN;
		in->at += size;
	}
	self->event.readings = &buffer->readings;
}

static bool read_detail(struct decoding *self, enum detail_on_disk kind)
{
	switch (kind) {
	case DISK_READINGS:
		read_readings(self);
		return true;
	}
	return false;
}

/* Skips unknown kinds, and the fields after those that we know. */
static out_of_line void read_sized(struct decoding *self, uint8_t operation)
{
	struct cursor rest = self->operations;
	uint32_t kind = get_below(&rest, ID_LIMIT);

	self->operations = get_section(&rest);
	if (!((operation & OP_MASK) == OP_DETAIL ? read_detail(self, kind) :
						   read_fields(self, kind))) {
		self->reader->skipped |= !rest.bad && !(operation & OP_OPTIONAL);
		if (operation & OP_TIMED)
			advance_time(self);
	}
	if (!self->operations.bad)
		self->operations = rest;
}

static void read_operation(struct decoding *self, uint8_t operation)
{
	switch ((enum opcode)(operation & OP_MASK)) {
	case OP_ENTRY:
		return read_entry(self, operation);
	case OP_EXIT:
		return read_exit(self, operation);
	case OP_PLACE:
		return read_place(self);
	case OP_TASK:
		return read_task(self, operation);
	case OP_STATE:
		return read_state(self, &self->states[!!(operation & OP_FOR_EXITS)]);
	case OP_TICK:
		advance_time(self);
		return send(self,
			    &(struct event){ .kind = EVENT_TICK, .at.time = self->event.at.time });
	case OP_SIZED:
	case OP_DETAIL:
		return read_sized(self, operation);
	}
	/* Format 1.0 has the kind in place of the opcode, and no size. */
	if (!read_fields(self, operation & OP_MASK))
		cursor_fail(&self->operations);
}

bool events_read(struct events_reader *reader, struct cursor *in)
{
	struct decoding self = { reader, get_section(in) };

	self.times = *in;
	self.stack = &self.nowhere;
	reader->tasks.count = 0;
	while (self.operations.at < self.operations.end && !self.times.bad)
		read_operation(&self, *self.operations.at++);
	return !self.operations.bad && !self.times.bad;
}
