/* Turns the records of the collector's batches into events. */
#include "capture/decoder.h"

#include <string.h>
#include <sys/param.h>

#include "capture/arch.h"

/* Stands in the map for an address that has no site. */
static const struct call_site no_site;

static enum record_kind kind_of(const struct record *record)
{
	return record->head >> RECORD_KIND_SHIFT & RECORD_KIND_MASK;
}

static enum context context_of(uint8_t state)
{
	return state & STATE_NMI     ? CONTEXT_NMI :
	       state & STATE_HARDIRQ ? CONTEXT_HARDIRQ :
	       state & STATE_SOFTIRQ ? CONTEXT_SOFTIRQ :
				       CONTEXT_TASK;
}

/* BPF cannot see the interrupt flag, the need to reschedule or the migration count from outside. */
static void spell_flags(char flags[FLAGS_SIZE], uint8_t state)
{
	memcpy(flags, ".....", FLAGS_SIZE);
	if (state & STATE_BH_OFF)
		flags[0] = 'b';
	if (state & STATE_NMI)
		flags[2] = state & STATE_HARDIRQ ? 'Z' : 'z';
	else if (state & STATE_HARDIRQ)
		flags[2] = state & STATE_SOFTIRQ ? 'H' : 'h';
	else if (state & STATE_SOFTIRQ)
		flags[2] = 's';
	flags[3] = ".123456789abcdef"[state & STATE_PREEMPT_DEPTH];
}

void decoder_init(struct decoder *self, struct namer *namer, struct event_sink *out,
		  bool followed_arguments, bool exit_flags)
{
	*self = (struct decoder){ namer, out, followed_arguments, exit_flags };
	self->backtrace =
		must_alloc(1, sizeof(struct backtrace) + MAX_STACK_WORDS * sizeof(void *));
	for (size_t state = 0; state < ARRAY_SIZE(self->flags); state++)
		spell_flags(self->flags[state], state);
}

void decoder_deinit(struct decoder *self)
{
	free(self->functions.at);
	free(self->backtrace);
	map_deinit(&self->sites, NULL);
}

void decoder_forget_names(struct decoder *self)
{
	array_each(function, &self->functions)
		*function = NULL;
	map_deinit(&self->sites, NULL);
}

static const struct function *function_of(struct decoder *self, uint32_t tag)
{
	uint32_t number = tag >> TAG_FUNCTION_SHIFT;
	const struct function **function = array_item(&self->functions, number);

	if (!*function)
		*function = self->namer->function(self->namer, number);
	return *function;
}

static const struct call_site *site_of(struct decoder *self, uint64_t address)
{
	const struct call_site *site = map_get(&self->sites, address);

	if (!site) {
		site = self->namer->site(self->namer, address) ?: &no_site;
		map_put(&self->sites, address, (void *)site);
	}
	return site == &no_site ? NULL : site;
}

/* The unwinder starts in our program and passes through trampolines; neither is a caller. */
static void take_backtrace(struct decoder *self, const uint64_t *words, uint32_t count)
{
	const struct event *event = &self->event;
	uint32_t start = 0;

	for (uint32_t i = count; i--;) {
		const struct call_site *site = site_of(self, words[i]);

		if (site && site == event->site)
			start = i;
	}
	self->backtrace->count = 0;
	for (uint32_t i = start; i < count; i++) {
		const struct call_site *site = site_of(self, words[i]);

		if (site && site->caller)
			self->backtrace->sites[self->backtrace->count++] = site;
	}
	self->event.backtrace = self->backtrace;
}

static bool is_value(const struct batch *batch, uint32_t at)
{
	return at < batch->used && kind_of(&batch->records[at]) >= RECORD_ARGS;
}

/* Adds to the event what follows its record, from `at` on. Returns where that ends. */
static out_of_line uint32_t take_values(struct decoder *self, const struct batch *batch,
					uint32_t at)
{
	struct event *event = &self->event;

	while (is_value(batch, at)) {
		const struct record *record = &batch->records[at];
		const void *payload = record + 1;

		switch (kind_of(record)) {
		case RECORD_ARGS:
			self->arguments =
				(struct arguments){ .count = record->aux / sizeof(uint64_t),
						    .followed = self->followed_arguments };
			memcpy(self->arguments.words, payload, record->aux);
			event->arguments = &self->arguments;
			break;
		case RECORD_STRING:
			self->arguments.strings[record->head >> TAG_FUNCTION_SHIFT] = payload;
			break;
		case RECORD_STACK:
			take_backtrace(self, payload, record->aux / sizeof(uint64_t));
			break;
		case RECORD_RETVAL:
			event->has_retval = true;
			event->retval = record->value;
			break;
		default:
			event->slept = record->value;
		}
		at += 1 + RECORDS_FOR(record->aux);
	}
	return at;
}

static void send(struct decoder *self, enum event_kind kind, uint32_t depth)
{
	self->event.kind = kind;
	self->event.depth = depth;
	self->out->put(self->out, &self->event);
}

static void set_state(struct decoder *self, uint8_t state)
{
	self->event.at.context = context_of(state);
	memcpy(self->event.at.flags, self->flags[state], FLAGS_SIZE);
}

static uint32_t decode_entry(struct decoder *self, struct lane_history *lane,
			     const struct batch *batch, uint32_t at)
{
	const struct record *record = &batch->records[at];
	struct event *event = &self->event;

	set_state(self, record->head);
	if (batch->irq_stack && event->at.context == CONTEXT_TASK)
		event->at.context = CONTEXT_SOFTIRQ;
	event->function = function_of(self, record->head);
	event->site = site_of(self, arch_code_address(record->aux));
	event->tail_call =
		kind_of(record) == RECORD_TAIL_ENTRY && !(event->site && event->site->caller);
	if (is_value(batch, ++at))
		at = take_values(self, batch, at);
	lane->calls++;
	send(self, EVENT_ENTRY, lane->depth++);
	event->arguments = NULL;
	event->backtrace = NULL;
	event->site = NULL;
	event->tail_call = false;
	return at;
}

static uint32_t decode_exit(struct decoder *self, struct lane_history *lane,
			    const struct batch *batch, uint32_t at)
{
	const struct record *record = &batch->records[at];

	if (self->exit_flags)
		set_state(self, record->head);
	self->event.function = function_of(self, record->head);
	if (is_value(batch, ++at))
		at = take_values(self, batch, at);
	send(self, EVENT_EXIT, --lane->depth);
	self->event.has_retval = false;
	return at;
}

/* `resume` is the record after `dropped`, and says how things stood after the gap. */
static void decode_gap(struct decoder *self, struct lane_history *lane,
		       const struct record *dropped)
{
	const struct record *resume = dropped + 1;
	struct event *event = &self->event;
	uint32_t calls = resume->aux - lane->calls, depth = resume->head >> TAG_FUNCTION_SHIFT;

	/* We may have read all of the batch from its slot before it was dropped. */
	if (!calls && depth == lane->depth)
		return;
	event->loss = LOSS_RING_FULL;
	event->lost_calls = calls;
	event->lost_events = 2 * (uint64_t)calls + lane->depth - depth;
	send(self, EVENT_LOSS, 0);
	event->lost_calls = event->lost_events = 0;
	lane->calls += calls;

	/* The slot may have changed hands in the gap. */
	if (dropped->aux < lane->depth) {
		uint64_t stack = event->stack;

		event->stack = lane->host;
		send(self, EVENT_UNWIND, lane->depth = dropped->aux);
		event->stack = stack;
	}
}

static uint32_t decode_resume(struct decoder *self, struct lane_history *lane,
			      const struct record *resume)
{
	const uint32_t *tags = (const uint32_t *)(resume + 1);
	uint32_t depth = resume->head >> TAG_FUNCTION_SHIFT;

	while (lane->depth < depth) {
		self->event.function = function_of(self, tags[lane->depth]);
		send(self, EVENT_OPEN_CALL, lane->depth++);
	}
	return 1 + RECORDS_FOR(depth * sizeof(*tags));
}

static uint32_t decode_other(struct decoder *self, struct lane_history *lane,
			     const struct record *record)
{
	switch (kind_of(record)) {
	case RECORD_ORPHAN:
		self->event.function = function_of(self, record->head);
		send(self, EVENT_STRAY_EXIT, lane->depth);
		return 1;
	case RECORD_TOO_DEEP:
		self->event.function = function_of(self, record->head);
		lane->calls++;
		send(self, EVENT_TOO_DEEP, lane->depth);
		return 1;
	case RECORD_UNWIND:
		send(self, EVENT_UNWIND, lane->depth = record->aux);
		return 1;
	case RECORD_TASK_END:
		send(self, EVENT_TASK_END, lane->depth = 0);
		return 1;
	case RECORD_DROPPED:
		decode_gap(self, lane, record);
		return 1;
	default:
		return decode_resume(self, lane, record);
	}
}

uint32_t decoder_run(struct decoder *self, struct lane_history *lane, const struct batch *batch,
		     uint32_t at, uint64_t until)
{
	struct event *event = &self->event;

	event->stack = batch->host;
	event->lane = batch->lane;
	event->at.cpu = batch->cpu;
	event->at.task = (struct task){ batch->tid, batch->pid, batch->parent_pid };
	strncpy(event->at.task.comm, batch->comm, COMM_SIZE - 1);
	if (batch->cgroup != NO_CGROUP)
		event->at.task.cgroup = cgroups_find(self->cgroups, batch->cgroup);
	do {
		const struct record *record = &batch->records[at];
		enum record_kind kind = kind_of(record);

		event->at.time = lane->time = MAX(lane->time, record->value);
		event->at.flags[0] = '\0';
		event->at.context = CONTEXT_TASK;
		if (kind == RECORD_EXIT)
			at = decode_exit(self, lane, batch, at);
		else if (kind <= RECORD_TAIL_ENTRY)
			at = decode_entry(self, lane, batch, at);
		else
			at += decode_other(self, lane, record);
		if (kind != RECORD_DROPPED)
			lane->host = batch->host;
	} while (at < batch->used && batch->records[at].value <= until);
	return at;
}
