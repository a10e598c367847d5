/*
 * Applies --where, --show and --by to a stream of events. Where one of them needs a call's result,
 * each root is held until it ends.
 */
#include "expression/judge.h"

#include "expression/evaluation.h"
#include "filter/pruning.h"
#include "filter/waiting_roots.h"

struct bound_function {
	struct binding *binding; /* NULL if no expression is about it */
	bool bound, was_root;
};

struct judged_frame {
	const struct binding *binding;
	struct saved_inputs saved;
	uint64_t start, slept;
	uint32_t group;
	uint16_t depth;
	uint8_t level;
	bool has_entry;
	bool is_root; /* or any call, if each is judged */
};

struct judged_stack {
	ARRAY(struct judged_frame) frames;
	bool rejected; /* its root, which is about to end */
};

struct judge {
	struct event_sink input;
	struct pruning pruning; /* of a saved trace, by the conditions at entry */
	struct event_sink admitted;
	struct event_sink *out;
	struct binder *binder;
	struct judge_totals *totals;
	bool each_call, no_sleep_time, holds;
	ARRAY(struct bound_function) functions;
	struct map stacks;
	struct waiting_roots roots;
	struct evaluation evaluation;
	union readings_buffer readings, scratch;
};

static void publish_terms(struct judge *self, struct function *function,
			  const struct term_table *table)
{
	size_t size = table->count * sizeof(*table->terms);

	if (size)
		function->terms = memcpy(code_alloc(self->binder->code, size), table->terms, size);
	function->term_count = table->count;
}

static const struct binding *binding_of(struct judge *self, const struct event *event, bool is_root)
{
	struct function *function = self->binder->code->functions.at[event->function->id];
	struct bound_function *known = array_item(&self->functions, function->id);
	struct binding binding;

	/* A saved trace does not say which functions are roots until one is seen as such. */
	is_root &= self->binder->file != NULL;
	if (known->bound && (known->was_root || !is_root))
		return known->binding;
	binder_bind(self->binder, function, !event->arguments || event->arguments->followed,
		    is_root, &binding);
	if (!known->bound && binding.applies) {
		known->binding = must_copy(&binding, sizeof(binding));
		publish_terms(self, function, &binding.table);
	}
	known->bound = true;
	known->was_root = is_root;
	return known->binding;
}

/* The kernel has counted those of a live trace's conditions. */
static void count_failed_reads(struct judge *self, bool count)
{
	self->totals->failed_reads += count ? self->evaluation.machine.failed_reads : 0;
	self->evaluation.machine.failed_reads = 0;
}

static bool passes(struct judge *self, uint32_t program)
{
	bool passed = evaluation_passes(&self->evaluation, program);

	count_failed_reads(self, self->binder->file);
	self->totals->rejected += !passed && self->binder->file;
	return passed;
}

/* As in a live trace, an interrupt that lands in a rejected root may have a root of its own. */
static void decide_at_entry(struct pruning *pruning, const struct event *event,
			    const struct pruned_frame *top, struct pruned_frame *frame)
{
	struct judge *self = container_of(pruning, struct judge, pruning);

	frame->kept = frame->kept_in_all && !(self->each_call && event_opens_call(event));
	frame->hidden = top && top->hidden &&
			(top->level == event->level || !self->binder->functions->roots.count);
	if (frame->kept || frame->hidden || !event_opens_call(event))
		return;

	const struct binding *binding = binding_of(self, event, true);

	if (!binding || !binding->may_be_root)
		return;
	evaluation_at_entry(&self->evaluation, event);
	frame->kept = passes(self, binding->agent.at_entry);
	frame->hidden = !frame->kept && !self->each_call;
}

/* Adds the values of --show, which take the place of those that a recording shows. */
static void show(struct judge *self, const struct judged_frame *frame, struct event *event)
{
	const struct binding *binding = frame->binding;
	bool as_root = frame->is_root || self->binder->functions->roots.count;

	if (!self->binder->asked->shown.count)
		return;
	readings_clear(&self->readings);
	for (uint32_t i = 0; binding && i < binding->agent.term_count; i++) {
		const struct value_program *program = &binding->agent.terms[i];

		if (program->at_exit == (event->kind == EVENT_EXIT) &&
		    (as_root || !binding->shown[i].only_as_root))
			evaluation_read(&self->evaluation, program, &self->readings,
					binding->shown[i].term)
				->shown = true;
	}
	count_failed_reads(self, true);
	readings_each(reading, event->readings)
		readings_add(&self->readings, reading->term, reading->text, reading->size);
	event->readings = self->readings.readings.size > sizeof(struct readings) ?
				  &self->readings.readings :
				  NULL;
}

static bool has_own_group(const struct judge *self, const struct judged_frame *frame, bool at_exit)
{
	const struct binding *binding = frame->binding;

	return binding && binding->agent.by.start && binding->agent.by.at_exit == at_exit &&
	       (frame->is_root || !binding->agent.by_only_as_root);
}

static uint32_t read_group(struct judge *self, const struct binding *binding)
{
	readings_clear(&self->scratch);

	const struct reading *value =
		evaluation_read(&self->evaluation, &binding->agent.by, &self->scratch, 0);

	count_failed_reads(self, !self->binder->groups_in_kernel);
	return reading_group(&self->binder->code->groups, value, &binding->by_type)->id;
}

static void send_root(struct judge *self, struct judged_stack *stack, struct waiting_root *ended)
{
	if (!ended)
		return;
	waiting_root_send(ended, !stack->rejected, self->out);
	waiting_root_destroy(&self->roots, ended);
	stack->rejected = false;
}

static void forward(struct judge *self, struct judged_stack *stack, const struct event *event)
{
	if (self->holds && waiting_roots_take(&self->roots, event))
		send_root(self, stack, waiting_roots_put(&self->roots, event));
	else if (!self->holds || event->kind == EVENT_TASK_END)
		self->out->put(self->out, event);
}

static void open_call(struct judge *self, struct judged_stack *stack, struct event *event)
{
	const struct judged_frame *parent = stack_top(&stack->frames);
	bool is_root = self->each_call || !parent;
	struct judged_frame frame = {
		.binding = binding_of(self, event, is_root),
		.start = event->at.time,
		.slept = event->slept,
		.group = parent ? parent->group : 0,
		.depth = event->depth,
		.level = event->level,
		.has_entry = event->kind == EVENT_ENTRY,
		.is_root = is_root,
	};

	if (frame.binding) {
		evaluation_at_entry(&self->evaluation, event);
		evaluation_save(&self->evaluation, &frame.binding->agent, &frame.saved);
		count_failed_reads(self, self->binder->file);
	}
	if (has_own_group(self, &frame, false))
		frame.group = read_group(self, frame.binding);
	else if (has_own_group(self, &frame, true))
		frame.group = 0;
	show(self, &frame, event);
	event->at.group = frame.group;
	*array_add(&stack->frames) = frame;
}

/* A call that is still running has taken at least as long as it has been open. */
static void take_exit(struct judge *self, const struct judged_frame *frame, const struct event *end,
		      bool returned)
{
	uint64_t slept = self->no_sleep_time && returned ? end->slept - frame->slept : 0;
	uint64_t duration = time_between(frame->start + slept, end->at.time);
	bool timed = frame->has_entry &&
		     (returned || end->kind == EVENT_TASK_END || end->kind == EVENT_END);

	if (returned && (end->written & WRITTEN_TEXT)) {
		timed = end->has_duration;
		duration = end->duration;
	}
	evaluation_at_exit(&self->evaluation, returned ? end : NULL, timed ? &duration : NULL,
			   &frame->saved);
}

/* Ends the top frame. Returns false if that has taken its call out of the trace. */
static bool close_call(struct judge *self, struct judged_stack *stack, struct event *end,
		       bool returned)
{
	struct judged_frame *frame = &stack->frames.at[--stack->frames.count];
	bool kept = true;

	if (frame->binding)
		take_exit(self, frame, end, returned);
	if (frame->binding && frame->is_root && self->binder->asked->where.count) {
		kept = passes(self, frame->binding->agent.at_exit);
		self->totals->kept += kept;
		self->totals->undecided +=
			!kept && (!frame->has_entry || (!returned && end->kind != EVENT_TASK_END &&
							end->kind != EVENT_END));
	}
	if (!kept && self->each_call) {
		send_root(self, stack,
			  waiting_roots_retract(&self->roots, end->stack, frame->level,
						frame->depth));
		return false;
	}
	stack->rejected |= !kept;
	if (kept && has_own_group(self, frame, true)) {
		const struct waiting_root *root = map_get(&self->roots.by_stack, end->stack);
		struct event *event = waiting_root_opener(root, frame->level, frame->depth);

		frame->group = read_group(self, frame->binding);
		for (; event < root->held.events.at + root->held.events.count; event++)
			event->at.group = event->at.group ?: frame->group;
	}
	if (returned && kept)
		show(self, frame, end);
	end->at.group = frame->group;
	return true;
}

/* Ends the frames that cannot still be open if `event` has `depth` open calls at its level. */
static void unwind(struct judge *self, struct judged_stack *stack, const struct event *event,
		   uint32_t depth)
{
	for (const struct judged_frame *top;
	     (top = stack_top(&stack->frames)) &&
	     (top->level > event->level || (top->level == event->level && top->depth >= depth));) {
		struct event end = { event->at,	 event->kind,	 top->level,
				     top->depth, event->written, event->stack };

		if (close_call(self, stack, &end, false) && self->holds &&
		    event->kind != EVENT_END) {
			/* A root is over only once an event has said so of each of its levels. */
			if (end.kind != EVENT_TASK_END || end.level != event->level)
				end.kind = EVENT_UNWIND;
			if (end.kind == EVENT_UNWIND || !end.depth)
				forward(self, stack, &end);
		}
	}
}

static void put_on_stack(struct judge *self, const struct event *original)
{
	struct judged_stack *stack = map_get(&self->stacks, original->stack);
	struct event event = *original;

	if (!stack)
		map_put(&self->stacks, event.stack, stack = NEW(struct judged_stack));
	if (event.kind != EVENT_COMMENT)
		unwind(self, stack, &event, event.depth + (event.kind == EVENT_EXIT));

	const struct judged_frame *top = stack_top(&stack->frames);

	if (event_opens_call(&event))
		open_call(self, stack, &event);
	else if (event.kind == EVENT_EXIT && top && top->level == event.level &&
		 top->depth == event.depth && !close_call(self, stack, &event, true))
		return;
	forward(self, stack, &event);
}

static void end_running_roots(struct judge *self, const struct event *end)
{
	autofree struct waiting_root_list running = waiting_roots_list(&self->roots);

	array_each(root, &running) {
		struct event last = { end->at, EVENT_END,
				      .stack = held_root_first(&(*root)->held)->stack };
		struct judged_stack *stack = map_get(&self->stacks, last.stack);

		unwind(self, stack, &last, 0);
		if (map_get(&self->roots.by_stack, last.stack))
			waiting_root_send(*root, !stack->rejected, self->out);
	}
	map_each(entry, &self->stacks)
		unwind(self, entry->value,
		       &(struct event){ end->at, EVENT_END, .stack = entry->key }, 0);
}

static void put_admitted(struct event_sink *sink, const struct event *event)
{
	struct judge *self = container_of(sink, struct judge, admitted);

	if (event_has_stack(event->kind))
		return put_on_stack(self, event);
	if (event->kind == EVENT_END)
		end_running_roots(self, event);
	if (waiting_roots_take(&self->roots, event))
		waiting_roots_put(&self->roots, event);
	else
		self->out->put(self->out, event);
}

static void put_event(struct event_sink *sink, const struct event *event)
{
	struct judge *self = container_of(sink, struct judge, input);

	if (self->pruning.decide && event_has_stack(event->kind))
		pruning_put(&self->pruning, event);
	else
		put_admitted(&self->admitted, event);
}

static void idle(struct event_sink *sink)
{
	struct event_sink *out = container_of(sink, struct judge, input)->out;

	if (out->idle)
		out->idle(out);
}

struct event_sink *judge_create(struct binder *binder, bool no_sleep_time,
				struct judge_totals *totals, struct event_sink *out)
{
	const struct expressions *asked = binder->asked;
	struct judge *self = NEW(struct judge);

	self->input = (struct event_sink){ put_event, idle };
	self->admitted.put = put_admitted;
	if (binder->file && asked->where.count)
		self->pruning = (struct pruning){ decide_at_entry, &self->admitted };
	self->out = out;
	self->binder = binder;
	self->totals = totals;
	self->each_call = filters_judge_each_call(binder->functions);
	self->no_sleep_time = no_sleep_time;
	self->holds = expressions_need_exit(asked);
	self->roots.limit = MANY_HELD_EVENTS;
	self->evaluation.store = &binder->store;
	return &self->input;
}

static void destroy_stack(void *stack)
{
	free(((struct judged_stack *)stack)->frames.at);
	free(stack);
}

void judge_destroy(struct event_sink *sink)
{
	struct judge *self = container_of(sink, struct judge, input);

	array_each(function, &self->functions)
		free(function->binding);
	free(self->functions.at);
	pruning_deinit(&self->pruning);
	map_deinit(&self->stacks, destroy_stack);
	waiting_roots_deinit(&self->roots);
	free(self);
}
