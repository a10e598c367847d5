/* Rebuilds each task's stack from events, and turns them into balanced steps. */
#include "stack/reconstructor.h"

#include "stack/inline_frames.h"

struct reconstructor {
	struct event_sink input;
	struct rejoin out;
	struct reconstructor_options options;
	struct totals totals;
	struct map by_key;
	ARRAY(struct task_stack *) tracks;
	ARRAY(struct task_stack *) spare;
	struct task_stack *current; /* the only one in `by_key` that can be empty */
};

static out_of_line struct task_stack *switch_stack(struct reconstructor *self, uint64_t key)
{
	struct task_stack *stack = map_get(&self->by_key, key);

	if (self->current && !self->current->frames.count) {
		map_remove(&self->by_key, self->current->key);
		*array_add(&self->spare) = self->current;
	}
	if (!stack) {
		if (self->spare.count) {
			stack = self->spare.at[--self->spare.count];
		} else {
			stack = NEW(struct task_stack);
			stack->track = self->tracks.count;
			*array_add(&self->tracks) = stack;
		}
		stack->key = key;
		map_put(&self->by_key, key, stack);
	}
	return self->current = stack;
}

static in_line struct task_stack *stack_of(struct reconstructor *self, uint64_t key)
{
	return self->current && self->current->key == key ? self->current : switch_stack(self, key);
}

static struct frame *top_call(const struct task_stack *stack)
{
	for (size_t i = stack->frames.count; i--;) {
		if (stack->frames.at[i].kind == FRAME_CALL)
			return &stack->frames.at[i];
	}
	return NULL;
}

/* Closes the top frame without an exit. If that is a call, `gap` says why it has none. */
static out_of_line void close_top(struct reconstructor *self, struct task_stack *stack,
				  const struct moment *at, enum gap gap)
{
	struct step step = task_stack_pop(stack, at);

	if (unlikely(step.frame == FRAME_CALL)) {
		/* A call without an entry has been counted among the lost. */
		if (step.gap == GAP_NONE && gap == GAP_UNFINISHED)
			self->totals.unfinished++;
		else if (step.gap == GAP_NONE)
			self->totals.lost[LOSS_NO_EXIT]++;
		step.gap = gap;
	}
	rejoin_put(&self->out, &step);
}

static in_line void close_down_to(struct reconstructor *self, struct task_stack *stack, size_t keep,
				  const struct moment *at, enum gap gap)
{
	while (stack->frames.count > keep)
		close_top(self, stack, at, gap);
}

/* As close_down_to(), in the name of the stack's own task: the event may be another task's. */
static out_of_line void abandon(struct reconstructor *self, struct task_stack *stack, size_t keep,
				uint64_t time, enum gap gap)
{
	struct moment at = stack->last;

	at.time = time;
	at.flags[0] = '\0';
	close_down_to(self, stack, keep, &at, gap);
}

/*
 * How many frames remain if `level` is the innermost context level, and has `depth` open calls.
 * Inline frames have the depth of the call that opened them, and stay for its next sibling.
 */
static size_t frames_within(const struct task_stack *stack, uint8_t level, uint16_t depth)
{
	size_t count = stack->frames.count;

	for (; count; count--) {
		const struct frame *frame = &stack->frames.at[count - 1];

		if (frame->level < level ||
		    (frame->level == level && frame->depth < depth + (frame->kind != FRAME_CALL)))
			break;
	}
	return count;
}

/* Closes whatever cannot still be open if a call begins where `event` says. */
static in_line void resynchronise(struct reconstructor *self, struct task_stack *stack,
				  const struct event *event)
{
	size_t keep = frames_within(stack, event->level, event->depth);

	if (keep < stack->frames.count)
		abandon(self, stack, keep, event->at.time,
			event->written & WRITTEN_UNFINISHED ? GAP_UNFINISHED : GAP_NO_EXIT);
}

static out_of_line void open_call(struct reconstructor *self, const struct event *event)
{
	struct task_stack *stack = stack_of(self, event->stack);

	resynchronise(self, stack, event);

	const struct frame *parent = top_call(stack);
	const struct call_site *site = event->site;

	if (event->tail_call)
		site = parent ? parent->site : NULL;
	if (self->options.inline_frames &&
	    (stack->frames.count > stack->calls || (site && site->inlined))) {
		/* A tail call has its parent's site, whose inline frames lie above the parent. */
		bool inherited = event->tail_call || (parent && site && site == parent->site &&
						      site->host != parent->function);

		inline_frames_align(&self->out, stack, event, inherited ? NULL : site);
	}

	struct step step = task_stack_push(
		stack, event,
		(struct frame){
			.kind = FRAME_CALL,
			.function = event->function,
			.site = site,
			.implied = event->written & WRITTEN_IMPLIED,
			.gap = event->kind == EVENT_OPEN_CALL ? GAP_NO_ENTRY : GAP_NONE,
		});

	if (event->arguments && self->options.values.args) {
		step.form = FORM_ARGUMENTS;
		step.arguments = event->arguments;
		step.prototype = event->function->prototype;
	} else if (self->options.values.args) {
		step.text = event->text;
	}
	if (self->options.backtraces)
		step.backtrace = event->backtrace;
	if (unlikely(event->readings) && self->options.readings)
		step.readings = event->readings;
	stack->last = event->at;
	rejoin_put(&self->out, &step);
}

static void put_note(struct reconstructor *self, const struct event *event, const char *text,
		     uint16_t written)
{
	struct step step = step_at(stack_of(self, event->stack), STEP_NOTE, &event->at);

	step.text = text;
	step.written = written;
	rejoin_put(&self->out, &step);
}

static void note_call(struct reconstructor *self, const struct event *event, const char *what)
{
	autofree char *text = must_format("%s: %s", event->function->symbol, what);

	put_note(self, event, text, 0);
}

static out_of_line void note_stray_exit(struct reconstructor *self, const struct event *event)
{
	resynchronise(self, stack_of(self, event->stack), event);
	note_call(self, event, "returned, but its entry was not seen");
}

static void time_call(const struct reconstructor *self, const struct frame *frame,
		      const struct event *exit, struct step *close)
{
	if (exit->written & WRITTEN_TEXT) {
		close->timed = exit->has_duration;
		close->duration = exit->duration;
	} else if (frame->gap == GAP_NONE) {
		uint64_t start = frame->start +
				 (self->options.no_sleep_time ? exit->slept - frame->slept : 0);

		close->timed = true;
		close->duration = exit->at.time > start ? exit->at.time - start : 0;
	}
}

static void add_result(struct reconstructor *self, const struct event *exit, struct step *close)
{
	const struct prototype *prototype = exit->function->prototype;
	const struct value_style *style = &self->options.values;

	if (exit->has_retval)
		close->error = retval_error(exit->retval, prototype);
	if (!style->retval)
		return;
	if (exit->text && !(style->hex && exit->has_retval)) {
		close->text = exit->text;
	} else if (exit->has_retval && !returns_void(prototype)) {
		close->form = FORM_RETVAL;
		close->retval = exit->retval;
		close->prototype = prototype;
	}
	/* With return values, the kernel names even the closers of void functions. */
	if (exit->has_retval)
		close->written |= WRITTEN_NAMED;
}

static out_of_line void close_call(struct reconstructor *self, const struct event *event)
{
	struct task_stack *stack = stack_of(self, event->stack);
	size_t keep = frames_within(stack, event->level, event->depth);
	struct frame *frame = keep < stack->frames.count ? &stack->frames.at[keep] : NULL;

	if (!frame || frame->level != event->level || frame->depth != event->depth ||
	    (frame->function != event->function && !frame->implied)) {
		note_stray_exit(self, event);
		return;
	}
	frame->function = event->function;
	close_down_to(self, stack, keep + 1, &event->at, GAP_NO_EXIT);

	struct step step = task_stack_pop(stack, &event->at);

	step.written |= event->written;
	time_call(self, frame, event, &step);
	add_result(self, event, &step);
	if (unlikely(event->readings) && self->options.readings)
		step.readings = event->readings;
	self->totals.calls += frame->gap == GAP_NONE || frame->implied;
	stack->last = event->at;
	rejoin_put(&self->out, &step);

	/* The next interrupt must not share this one's inline frames. */
	if (event->level && !event->depth)
		close_down_to(self, stack, frames_within(stack, event->level - 1, UINT16_MAX),
			      &event->at, GAP_NONE);
}

static int by_root_time(const void *left, const void *right, void *unused)
{
	const struct task_stack *a = *(void *const *)left, *b = *(void *const *)right;

	return descending(b->frames.at[0].start, a->frames.at[0].start) ?:
		       descending(b->track, a->track);
}

/* Oldest root first. Track numbers depend on earlier trees, which a replay may not have. */
static void abandon_all(struct reconstructor *self, uint64_t time)
{
	self->spare.count = 0;
	array_each(stack, &self->tracks) {
		if ((*stack)->frames.count)
			*array_add(&self->spare) = *stack;
	}
	array_sort(&self->spare, by_root_time, NULL);
	array_each(stack, &self->spare)
		abandon(self, *stack, 0, time, GAP_UNFINISHED);
}

static void pass_on(struct reconstructor *self, const struct event *event, enum step_kind kind)
{
	const struct step step = { .at = event->at,
				   .kind = kind,
				   .lost_events = event->lost_events };

	rejoin_put(&self->out, &step);
}

static out_of_line void put_rare_event(struct reconstructor *self, const struct event *event)
{
	switch (event->kind) {
	case EVENT_UNWIND:
		resynchronise(self, stack_of(self, event->stack), event);
		break;
	case EVENT_STRAY_EXIT:
		note_stray_exit(self, event);
		break;
	case EVENT_TOO_DEEP:
		self->totals.lost[LOSS_TOO_DEEP]++;
		note_call(self, event, "called too deep to be recorded");
		break;
	case EVENT_COMMENT:
		put_note(self, event, event->text, event->written);
		break;
	case EVENT_TASK_END:
		abandon(self, stack_of(self, event->stack), 0, event->at.time, GAP_UNFINISHED);
		break;
	case EVENT_LOSS:
		self->totals.lost[event->loss] += event->lost_calls;
		totals_add_gap(&self->totals, event->lost_events);
		if (event->lost_events)
			pass_on(self, event, STEP_LOSS);
		break;
	case EVENT_TICK:
		pass_on(self, event, STEP_TICK);
		break;
	case EVENT_ENTRY:
	case EVENT_EXIT:
	case EVENT_OPEN_CALL:
	case EVENT_SNAPSHOT:
		break;
	case EVENT_END:
		self->totals.early_end = event->early_end;
		/* The missing rest of the trace is a gap of unknown size. */
		if (event->early_end)
			pass_on(self, &(struct event){ event->at, .lost_events = UNKNOWN_COUNT },
				STEP_LOSS);
		abandon_all(self, event->at.time);
		self->totals.calls += event->counted_in_kernel.calls;
		self->totals.unfinished += event->counted_in_kernel.unfinished;
		self->totals.lost[LOSS_NO_EXIT] += event->counted_in_kernel.no_exit;
		self->totals.rejected = event->counted_in_kernel.rejected;
		self->totals.failed_reads = event->counted_in_kernel.failed_reads;
		self->totals.final = true;
		pass_on(self, event, STEP_END);
	}
}

static void put_event(struct event_sink *input, const struct event *event)
{
	struct reconstructor *self = container_of(input, struct reconstructor, input);

	if (event->kind == EVENT_EXIT)
		close_call(self, event);
	else if (event->kind == EVENT_ENTRY || event->kind == EVENT_OPEN_CALL)
		open_call(self, event);
	else
		put_rare_event(self, event);
}

struct reconstructor *reconstructor_create(const struct reconstructor_options *options,
					   struct step_sink *out)
{
	struct reconstructor *self = NEW(struct reconstructor);

	self->input.put = put_event;
	self->options = *options;
	rejoin_init(&self->out, out);
	return self;
}

void reconstructor_destroy(struct reconstructor *self)
{
	if (!self)
		return;
	array_each(stack, &self->tracks) {
		free((*stack)->frames.at);
		free(*stack);
	}
	free(self->tracks.at);
	free(self->spare.at);
	map_deinit(&self->by_key, NULL);
	rejoin_deinit(&self->out);
	free(self);
}

struct event_sink *reconstructor_input(struct reconstructor *self)
{
	return &self->input;
}

const struct totals *reconstructor_totals(const struct reconstructor *self)
{
	return &self->totals;
}
