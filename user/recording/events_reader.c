/* Decodes the contents of an events chunk. Trusts none of it. */
#include "recording/events_reader.h"

#include <sys/param.h>

#include "base/text.h"
#include "recording/format.h"

struct decoding {
	struct events_reader *reader;
	struct cursor operations, times;
	struct event event; /* keeps the place from one to the next */
	struct open_stack *stack; /* NULL before the first place */
	struct moment states[2];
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

	task->tid = get_number(&self->operations);
	task->pid = get_number(&self->operations);
	task->parent_pid = get_number(&self->operations);
	strncpy(task->comm, get_string(&self->operations), COMM_SIZE - 1);

	uint64_t cgroup = operation & OP_HAS_CGROUP ? get_number(&self->operations) : 0;

	task->cgroup = names_lookup(self->reader->names->cgroups, cgroup);
}

static void read_place(struct decoding *self)
{
	struct event *event = &self->event;
	struct cursor *in = &self->operations;

	event->stack = get_number(in);
	event->lane = get_below(in, LANES);
	event->at.cpu = get_below(in, EVENT_MAX_CPUS);

	size_t task = get_below(in, self->reader->tasks.count);

	if (in->bad)
		return;
	event->at.task = self->reader->tasks.at[task];
	self->stack = open_calls_stack(&self->reader->open, event->stack);
}

static void read_state(struct decoding *self, struct moment *state)
{
	state->context = get_below(&self->operations, CONTEXT_NMI + 1);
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
	uint64_t number = get_number(&self->operations);

	return names_lookup(self->reader->names->sites, number);
}

static void send(struct decoding *self, enum event_kind kind, size_t depth)
{
	self->event.kind = kind;
	self->event.depth = depth;
	if (!self->operations.bad && !self->times.bad)
		self->reader->out->put(self->reader->out, &self->event);
}

static void open_call(struct decoding *self, enum event_kind kind)
{
	__auto_type lane = &self->stack->lanes[self->event.lane];

	if (lane->count >= EVENT_MAX_DEPTH)
		cursor_fail(&self->operations);
	send(self, kind, lane->count);
	*array_add(lane) = self->event.function;
}

/* Matters only if the chunk that opened them is missing. They begin at the next event's time. */
static void read_open_calls(struct decoding *self)
{
	bool known = !open_stack_is_empty(self->stack);
	struct cursor times = self->times;
	const struct event place = self->event;

	self->event.at.time += get_signed(&times);
	self->event.at.flags[0] = '\0';
	for (self->event.lane = 0; self->event.lane < LANES; self->event.lane++) {
		self->event.at.context = self->event.lane;
		for (size_t count = get_below(&self->operations, EVENT_MAX_DEPTH + 1); count--;) {
			self->event.function = get_function(self);
			if (!known)
				open_call(self, EVENT_OPEN_CALL);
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

	event->function = get_function(self);
	event->site = get_site(self);
	event->tail_call = operation & OP_TAIL_CALL;
	if (operation & OP_HAS_SLEPT)
		event->slept = get_number(&self->operations);
	if (operation & OP_HAS_VALUES)
		read_arguments(self);
	if (operation & OP_HAS_BACKTRACE)
		read_backtrace(self);
	open_call(self, EVENT_ENTRY);
	self->reader->calls++;
	event->site = NULL;
	event->arguments = NULL;
	event->backtrace = NULL;
	event->tail_call = false;
}

static void read_exit(struct decoding *self, uint8_t operation)
{
	struct event *event = &self->event;
	__auto_type lane = &self->stack->lanes[event->lane];

	if (!lane->count) {
		cursor_fail(&self->operations);
		return;
	}
	if (operation & OP_HAS_SLEPT)
		event->slept = get_number(&self->operations);
	event->has_retval = operation & OP_HAS_VALUES;
	event->retval = event->has_retval ? get_signed(&self->operations) : 0;
	event->function = lane->at[--lane->count];
	send(self, EVENT_EXIT, lane->count);
	event->has_retval = false;
}

static void read_on_stack(struct decoding *self, uint8_t operation)
{
	__auto_type lane = &self->stack->lanes[self->event.lane];
	const struct moment *state = &self->states[(operation & OP_MASK) == OP_EXIT];

	self->event.at.context = state->context;
	memcpy(self->event.at.flags, state->flags, FLAGS_SIZE);
	switch (operation & OP_MASK) {
	case OP_ENTRY:
		read_entry(self, operation);
		break;
	case OP_EXIT:
		read_exit(self, operation);
		break;
	case OP_OPEN_CALL:
		self->event.function = get_function(self);
		open_call(self, EVENT_OPEN_CALL);
		break;
	case OP_UNWIND:
		send(self, EVENT_UNWIND,
		     lane->count = get_below(&self->operations, lane->count + 1));
		break;
	case OP_TASK_END:
		send(self, EVENT_TASK_END, lane->count = 0);
		break;
	default:
		self->event.function = get_function(self);
		send(self, (operation & OP_MASK) == OP_TOO_DEEP ? EVENT_TOO_DEEP : EVENT_STRAY_EXIT,
		     lane->count);
	}
}

static void read_placeless(struct decoding *self, uint8_t operation)
{
	struct event event = { .kind = EVENT_TICK, .at.time = self->event.at.time };

	if (operation == OP_LOSS) {
		event.kind = EVENT_LOSS;
		event.at.cpu = get_below(&self->operations, EVENT_MAX_CPUS);
		event.loss = get_below(&self->operations, LOSSES);
		event.lost_calls = get_number(&self->operations);
		event.lost_events = get_number(&self->operations);
	}
	if (!self->operations.bad && !self->times.bad)
		self->reader->out->put(self->reader->out, &event);
}

static void read_operation(struct decoding *self, uint8_t operation)
{
	enum operation kind = operation & OP_MASK;

	if (kind == OP_PLACE) {
		read_place(self);
	} else if (kind == OP_TASK) {
		read_task(self, operation);
	} else if (kind == OP_STATE) {
		read_state(self, &self->states[!!(operation & OP_FOR_EXITS)]);
	} else if (kind > OP_TICK || (kind < OP_LOSS && !self->stack)) {
		cursor_fail(&self->operations);
	} else if (kind == OP_OPEN_CALLS) {
		read_open_calls(self);
	} else {
		self->event.at.time += get_signed(&self->times);
		self->reader->latest = MAX(self->reader->latest, self->event.at.time);
		if (kind >= OP_LOSS)
			read_placeless(self, kind);
		else
			read_on_stack(self, operation);
	}
}

bool events_read(struct events_reader *reader, struct cursor *in)
{
	struct decoding self = { reader, get_section(in) };

	self.times = *in;
	reader->tasks.count = 0;
	while (self.operations.at < self.operations.end && !self.times.bad)
		read_operation(&self, *self.operations.at++);
	return !self.operations.bad && !self.times.bad;
}
