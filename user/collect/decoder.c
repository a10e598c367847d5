/* Turns the records of the collector's batches into events. */
#include "collect/decoder.h"

#include "abi.h"
#include "arch/arch.h"
#include "model/source.h"

/* Stands in the map for an address that has no site. */
static const struct call_site no_site;

static uint32_t kind_of(const struct record *record)
{
	return record->head >> RECORD_KIND_SHIFT & RECORD_KIND_MASK;
}

/* Of a record other than an entry or exit, with its payload. */
static uint32_t length_of(const struct record *record)
{
	return 1 + (uint8_t)record->head;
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
		  unsigned int needs, uint64_t text_start)
{
	*self = (struct decoder){ namer, out, needs, text_start };
	self->backtrace =
		must_alloc(1, sizeof(struct backtrace) + MAX_STACK_WORDS * sizeof(void *));
	for (size_t state = 0; state < ARRAY_SIZE(self->flags); state++)
		spell_flags(self->flags[state], state);
}

void decoder_deinit(struct decoder *self)
{
	free(self->functions.at);
	free(self->failed.at);
	free(self->backtrace);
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

/* Whether an address is where the probe interrupts the traced function, before its own code. */
static bool is_at_probe(const struct event *event, const struct call_site *site)
{
	return site && site->caller == event->function &&
	       site->offset <= LAST_HOOK_OFFSET + HOOK_SIZE;
}

/* The unwinder starts in our program and passes through trampolines; neither is a caller. */
static void take_backtrace(struct decoder *self, const uint64_t *words, uint32_t count)
{
	const struct event *event = &self->event;
	struct backtrace *backtrace = self->backtrace;
	bool in_trampoline = false;
	uint32_t start = 0;

	backtrace->count = 0;
	for (uint32_t i = 0; i < count; i++) {
		const struct call_site *site = site_of(self, words[i]);

		if (!(site && site == event->site) && !is_at_probe(event, site))
			continue;
		start = i + (site != event->site);
		/* A function has no frame yet at its entry, so frame pointers miss its caller. */
		if (event->site && event->site->caller &&
		    (start == count || site_of(self, words[start]) != event->site))
			backtrace->sites[backtrace->count++] = event->site;
		break;
	}
	for (uint32_t i = start; i < count; i++) {
		const struct call_site *site = site_of(self, words[i]);

		/* The address just after a hook is no call: that function called its trampoline. */
		if (site && site->caller &&
		    !(in_trampoline && IS_HOOK_OFFSET(site->offset - HOOK_SIZE)))
			backtrace->sites[backtrace->count++] = site;
		in_trampoline = !site || !site->caller;
	}
	self->event.backtrace = backtrace;
}

static struct text text_of_argument(struct decoder *self, uint32_t word)
{
	self->texts[word][0] = '\0';
	return (struct text){ self->texts[word],
			      self->texts[word] + sizeof(self->texts[word]) - 1 };
}

static void take_path(struct decoder *self, const struct record *record)
{
	uint32_t word = record->head >> TAG_FUNCTION_SHIFT;
	struct text text = text_of_argument(self, word);
	const char *first = (const char *)(record + 1), *end = first + record->aux;

	text_add(&text, record->value == PATH_CUT     ? ".../" :
			record->value == PATH_AT_ROOT ? "/" :
							"");
	while (end > first) {
		const char *before = memrchr(first, '\0', end - 1 - first);

		end = before ? before + 1 : first;
		text_add(&text, end);
		text_add(&text, before ? "/" : "");
	}
	self->arguments.strings[word] = self->texts[word];
}

static void describe(struct decoder *self, uint32_t word, enum fetch_kind kind, const void *value,
		     size_t size)
{
	struct text text = text_of_argument(self, word);

	if (self->namer->describe(self->namer, kind, value, size, &text))
		self->arguments.strings[word] = self->texts[word];
}

static void name_function_pointers(struct decoder *self, const struct prototype *prototype)
{
	prototype = prototype && prototype->syscall ? prototype->syscall : prototype;
	for (uint32_t i = 0, word = 0; prototype && i < prototype->count && word < FETCH_ARGS;
	     i++) {
		const struct parameter *parameter = &prototype->parameters[i];

		if (parameter->type.notation == NOTATION_DESCRIBED && !parameter->fetch)
			describe(self, word, FETCH_NOTHING, &self->arguments.words[word],
				 sizeof(uint64_t));
		word += type_words(&parameter->type);
	}
}

static void take_term(struct decoder *self, struct slot_history *slot, const struct record *record)
{
	struct readings *all = &self->readings.readings;

	readings_clear(&self->readings);
	if (slot->readings)
		memcpy(all, slot->readings, slot->readings->size);
	readings_add(&self->readings, record->head >> TAG_FUNCTION_SHIFT, record + 1, record->aux);
	free(slot->readings);
	slot->readings = must_copy(all, all->size);
}

static void forget_terms(struct decoder *self, struct slot_history *slot)
{
	free(slot->readings);
	self->event.readings = slot->readings = NULL;
}

static bool is_detail(const struct batch *batch, uint32_t at)
{
	return at < batch->used && kind_of(&batch->records[at]) & RECORD_IS_DETAIL;
}

/* Adds to the event what follows its record, from `at` on. Returns where that ends. */
static out_of_line uint32_t take_details(struct decoder *self, const struct batch *batch,
					 uint32_t at)
{
	struct event *event = &self->event;

	while (is_detail(batch, at)) {
		const struct record *record = &batch->records[at];
		const void *payload = record + 1;

		switch ((enum detail_kind)kind_of(record)) {
		case DETAIL_SITE:
			event->site = site_of(self, record->value);
			break;
		case DETAIL_ARGS:
			self->arguments =
				(struct arguments){ .count = record->aux / sizeof(uint64_t),
						    .followed = self->needs & HAS_STRINGS };
			memcpy(self->arguments.words, payload, record->aux);
			event->arguments = &self->arguments;
			if (self->arguments.followed)
				name_function_pointers(self, event->function->prototype);
			break;
		case DETAIL_PATH:
			take_path(self, record);
			break;
		case DETAIL_PIECES:
			describe(self, record->head >> TAG_FUNCTION_SHIFT, record->value, payload,
				 record->aux);
			break;
		case DETAIL_STRING:
			self->arguments.strings[record->head >> TAG_FUNCTION_SHIFT] = payload;
			break;
		case DETAIL_STACK:
			take_backtrace(self, payload, record->aux / sizeof(uint64_t));
			break;
		case DETAIL_RETVAL:
			event->has_retval = true;
			event->retval = record->value;
			break;
		case DETAIL_SLEPT:
			event->slept = record->value;
			break;
		}
		at += length_of(record);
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

static uint32_t decode_entry(struct decoder *self, struct slot_history *slot,
			     const struct batch *batch, uint32_t at)
{
	const struct record *record = &batch->records[at];
	struct event *event = &self->event;

	set_state(self, record->head);
	if (batch->irq_stack && event->at.context == CONTEXT_TASK)
		event->at.context = CONTEXT_SOFTIRQ;
	event->function = function_of(self, record->head);
	if (record->aux != SITE_FOLLOWS)
		event->site = site_of(self, self->text_start + record->aux);
	if (is_detail(batch, ++at))
		at = take_details(self, batch, at);
	event->tail_call =
		kind_of(record) == RECORD_TAIL_ENTRY && !(event->site && event->site->caller);
	slot->calls++;
	event->readings = slot->readings;
	send(self, EVENT_ENTRY, slot->depth++);
	if (unlikely(slot->readings))
		forget_terms(self, slot);
	event->arguments = NULL;
	event->backtrace = NULL;
	event->site = NULL;
	event->tail_call = false;
	return at;
}

static out_of_line void note_result(struct decoder *self, uint32_t tag)
{
	bool *failed = array_item(&self->failed, tag >> TAG_FUNCTION_SHIFT);

	if (!*failed && retval_error(self->event.retval, self->event.function->prototype)) {
		self->namer->failed(self->namer, tag >> TAG_FUNCTION_SHIFT);
		*failed = true;
	}
}

static uint32_t decode_exit(struct decoder *self, struct slot_history *slot,
			    const struct batch *batch, uint32_t at)
{
	const struct record *record = &batch->records[at];

	if (self->needs & HAS_FLAGS)
		set_state(self, record->head);
	self->event.function = function_of(self, record->head);
	if (is_detail(batch, ++at))
		at = take_details(self, batch, at);
	if (self->event.has_retval && (int32_t)self->event.retval < 0)
		note_result(self, record->head);
	self->event.readings = slot->readings;
	send(self, EVENT_EXIT, --slot->depth);
	if (unlikely(slot->readings))
		forget_terms(self, slot);
	self->event.has_retval = false;
	return at;
}

/* `resume` is the record after `dropped`, and says how things stood after the gap. */
static void decode_gap(struct decoder *self, struct slot_history *slot,
		       const struct record *dropped)
{
	const struct record *resume = dropped + 1;
	struct event *event = &self->event;
	uint32_t calls = resume->aux - slot->calls, depth = resume->head >> TAG_FUNCTION_SHIFT;

	/* We may have read all of the batch from its slot before it was dropped. */
	if (!calls && depth == slot->depth)
		return;
	event->loss = LOSS_RING_FULL;
	event->lost_calls = calls;
	event->lost_events = 2 * (uint64_t)calls + slot->depth - depth;
	send(self, EVENT_LOSS, 0);
	event->lost_calls = event->lost_events = 0;
	slot->calls += calls;

	/* Another task may have taken the slot in the gap. These frames are the earlier one's. */
	if (dropped->aux < slot->depth) {
		uint64_t stack = event->stack;

		event->stack = slot->host;
		send(self, EVENT_UNWIND, slot->depth = dropped->aux);
		event->stack = stack;
	}
}

static void decode_resume(struct decoder *self, struct slot_history *slot,
			  const struct record *resume)
{
	const uint32_t *tags = (const uint32_t *)(resume + 1);
	uint32_t depth = resume->head >> TAG_FUNCTION_SHIFT;

	while (slot->depth < depth) {
		self->event.function = function_of(self, tags[slot->depth]);
		send(self, EVENT_OPEN_CALL, slot->depth++);
	}
}

/* Returns where the next event begins. */
static uint32_t decode(struct decoder *self, struct slot_history *slot, const struct batch *batch,
		       uint32_t at)
{
	const struct record *record = &batch->records[at];

	switch ((enum record_kind)kind_of(record)) {
	case RECORD_ENTRY:
	case RECORD_TAIL_ENTRY:
		return decode_entry(self, slot, batch, at);
	case RECORD_EXIT:
		return decode_exit(self, slot, batch, at);
	case RECORD_STRAY_EXIT:
		self->event.function = function_of(self, record->head);
		send(self, EVENT_STRAY_EXIT, slot->depth);
		break;
	case RECORD_TOO_DEEP:
		self->event.function = function_of(self, record->head);
		slot->calls++;
		send(self, EVENT_TOO_DEEP, slot->depth);
		break;
	case RECORD_UNWIND:
		send(self, EVENT_UNWIND, slot->depth = record->aux);
		break;
	case RECORD_TASK_END:
		send(self, EVENT_TASK_END, slot->depth = 0);
		break;
	case RECORD_TERM:
		take_term(self, slot, record);
		break;
	case RECORD_DROPPED:
		forget_terms(self, slot);
		decode_gap(self, slot, record);
		break;
	case RECORD_RESUME:
		decode_resume(self, slot, record);
		break;
	}
	return at + length_of(record);
}

/* The calls of the batches that the kernel discarded are not lost. */
static void skip_discarded(struct slot_history *slot, const struct batch *batch)
{
	const struct record *first = batch->records;

	/* Of a batch that was dropped, we may have read a part from its slot. */
	if (kind_of(first) != RECORD_DROPPED ||
	    slot->calls - batch->calls_before > first[1].aux - batch->calls_before)
		slot->calls = batch->calls_before;
}

uint32_t decoder_run(struct decoder *self, struct slot_history *slot, const struct batch *batch,
		     uint32_t at, uint64_t until)
{
	struct event *event = &self->event;

	if (batch->stream && !at)
		skip_discarded(slot, batch);
	event->stack = batch->host;
	event->level = batch->level;
	event->at.cpu = batch->cpu;
	event->at.task = (struct task){ batch->tid, batch->pid, batch->parent_pid };
	strncpy(event->at.task.comm, batch->comm, COMM_SIZE - 1);
	if (batch->cgroup != NO_CGROUP)
		event->at.task.cgroup = cgroups_find(self->cgroups, batch->cgroup);
	do {
		const struct record *record = &batch->records[at];

		event->at.time = slot->time = MAX(slot->time, record->value);
		event->at.flags[0] = '\0';
		event->at.context = CONTEXT_TASK;
		at = decode(self, slot, batch, at);
		if (kind_of(record) != RECORD_DROPPED)
			slot->host = batch->host;
	} while (at < batch->used && batch->records[at].value <= until);
	return at;
}
