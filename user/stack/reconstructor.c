/* Rebuilds each task's stack from events, and turns them into balanced steps. */
#include "stack/reconstructor.h"

#include <stdio.h>
#include <string.h>

struct frame {
	const struct function *function;
	const struct call_site *site;
	const struct inline_instance *instance;
	uint64_t start;
	uint64_t slept;
	uint16_t depth; /* within its lane, in the source: exits match on this */
	uint8_t lane;
	uint8_t kind;
	uint8_t gap;
	uint8_t context;
	char context_flag;
	bool implied;
};

struct task_stack {
	ARRAY(struct frame) frames;
	uint64_t key;
	uint32_t track;
	uint16_t calls; /* how many of the frames are calls */
	struct moment last; /* of its latest entry or exit */
};

struct reconstructor {
	struct event_sink input;
	struct step_sink *out;
	struct reconstructor_options options;
	struct totals totals;
	struct map by_key;
	ARRAY(struct task_stack *) tracks;
	ARRAY(struct task_stack *) spare;
	struct task_stack *current; /* the only one in `by_key` that can be empty */
	char text[ARGS_TEXT_SIZE];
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

/* A step at the top of the stack. */
static struct step step_at(const struct task_stack *stack, enum step_kind kind,
			   const struct moment *at)
{
	return (struct step){
		.at = *at,
		.kind = kind,
		.depth = stack->frames.count,
		.call_depth = stack->calls,
		.track = stack->track,
	};
}

static void describe(struct step *step, const struct frame *frame)
{
	step->frame = frame->kind;
	step->gap = frame->gap;
	step->function = frame->function;
	step->site = frame->site;
	step->instance = frame->instance;
	step->written = frame->implied ? WRITTEN_IMPLIED : 0;
}

/* Returns the frame's opening step, for the caller to complete and send. */
static in_line struct step push(struct task_stack *stack, const struct event *event,
				struct frame frame)
{
	struct step step = step_at(stack, STEP_OPEN, &event->at);

	frame.start = event->at.time;
	frame.slept = event->slept;
	frame.depth = event->depth;
	frame.lane = event->lane;
	frame.context = event->at.context;
	frame.context_flag = event->at.flags[0] ? event->at.flags[2] : 0;
	*array_add(&stack->frames) = frame;
	stack->calls += frame.kind == FRAME_CALL;
	describe(&step, &frame);
	return step;
}

/* Returns the frame's closing step, for the caller to complete and send. */
static in_line struct step pop(struct task_stack *stack, const struct moment *at)
{
	const struct frame *frame = &stack->frames.at[--stack->frames.count];

	stack->calls -= frame->kind == FRAME_CALL;

	struct step step = step_at(stack, STEP_CLOSE, at);

	describe(&step, frame);
	step.at.context = frame->context;
	/* Of the flags, only the context is sure to be as it was on entry. */
	if (!at->flags[0] && frame->context_flag) {
		memcpy(step.at.flags, ".....", FLAGS_SIZE);
		step.at.flags[2] = frame->context_flag;
	}
	return step;
}

/* If the top frame is a call, it has no duration, for the reason `gap`. */
static out_of_line void close_top(struct reconstructor *self, struct task_stack *stack,
				  const struct moment *at, enum gap gap)
{
	struct step step = pop(stack, at);

	if (unlikely(step.frame == FRAME_CALL)) {
		/* A call without an entry has been counted among the lost. */
		if (step.gap == GAP_NONE && gap == GAP_UNFINISHED)
			self->totals.unfinished++;
		else if (step.gap == GAP_NONE)
			self->totals.lost[LOSS_NO_EXIT]++;
		step.gap = gap;
	}
	self->out->put(self->out, &step);
}

static in_line void close_down_to(struct reconstructor *self, struct task_stack *stack, size_t keep,
				  const struct moment *at, enum gap gap)
{
	while (stack->frames.count > keep)
		close_top(self, stack, at, gap);
}

/* As close_down_to(), on the word of an event that may be another task's. */
static out_of_line void abandon(struct reconstructor *self, struct task_stack *stack, size_t keep,
				uint64_t time, enum gap gap)
{
	struct moment at = stack->last;

	at.time = time;
	at.flags[0] = '\0';
	close_down_to(self, stack, keep, &at, gap);
}

/*
 * How many frames remain when a lane has only `depth` calls and nothing interrupts it. Inline
 * frames have the depth of the call that opened them, and stay for its next sibling.
 */
static size_t frames_within(const struct task_stack *stack, uint8_t lane, uint16_t depth)
{
	size_t count = stack->frames.count;

	for (; count; count--) {
		const struct frame *frame = &stack->frames.at[count - 1];

		if (frame->lane < lane ||
		    (frame->lane == lane && frame->depth < depth + (frame->kind != FRAME_CALL)))
			break;
	}
	return count;
}

/* Closes whatever cannot still be open if a call begins where `event` says. */
static in_line void resynchronise(struct reconstructor *self, struct task_stack *stack,
				  const struct event *event)
{
	size_t keep = frames_within(stack, event->lane, event->depth);

	if (keep < stack->frames.count)
		abandon(self, stack, keep, event->at.time,
			event->written & WRITTEN_UNFINISHED ? GAP_UNFINISHED : GAP_NO_EXIT);
}

/* Opens what is not yet open of `instance` and the instances around it, from frame `first` on. */
static void open_instances(struct reconstructor *self, struct task_stack *stack,
			   const struct event *event, const struct inline_instance *instance,
			   size_t first)
{
	if (!instance)
		return;

	size_t place = first + instance->depth - 1;

	if (place < stack->frames.count && stack->frames.at[place].instance == instance)
		return;
	open_instances(self, stack, event, instance->outer, first);
	close_down_to(self, stack, place, &event->at, GAP_NONE);

	struct step step =
		push(stack, event,
		     (struct frame){ .kind = instance->untraced ? FRAME_UNTRACED : FRAME_INLINE,
				     .function = instance->function,
				     .instance = instance });

	self->out->put(self->out, &step);
}

/* Makes the frames between the parent and a new call those of `site`, which may be NULL. */
static void align_inline_frames(struct reconstructor *self, struct task_stack *stack,
				const struct event *event, const struct call_site *site)
{
	size_t first = stack->frames.count;

	while (first && stack->frames.at[first - 1].kind != FRAME_CALL &&
	       stack->frames.at[first - 1].lane == event->lane)
		first--;
	if (!site || !site->inlined || !first) {
		close_down_to(self, stack, first, &event->at, GAP_NONE);
		return;
	}

	const struct frame *parent = &stack->frames.at[first - 1];

	if (parent->lane != event->lane || parent->function != site->host) {
		const struct frame *host = parent + 1;

		if (first == stack->frames.count || host->kind != FRAME_UNTRACED ||
		    host->function != site->host) {
			close_down_to(self, stack, first, &event->at, GAP_NONE);

			struct step step = push(
				stack, event,
				(struct frame){ .kind = FRAME_UNTRACED, .function = site->host });

			self->out->put(self->out, &step);
		}
		first++;
	}
	open_instances(self, stack, event, site->inlined, first);
	close_down_to(self, stack, first + site->inlined->depth, &event->at, GAP_NONE);
}

static out_of_line void open_call(struct reconstructor *self, const struct event *event)
{
	struct task_stack *stack = stack_of(self, event->stack);

	resynchronise(self, stack, event);

	const struct frame *parent = top_call(stack);
	const struct call_site *site = event->site;

	if (event->tail_call)
		site = parent ? parent->site : NULL;
	if (self->options.inline_frames) {
		/* A tail call has its parent's site, whose inline frames lie above the parent. */
		bool inherited = event->tail_call || (parent && site && site == parent->site &&
						      site->host != parent->function);

		align_inline_frames(self, stack, event, inherited ? NULL : site);
	}

	struct step step =
		push(stack, event,
		     (struct frame){
			     .kind = FRAME_CALL,
			     .function = event->function,
			     .site = site,
			     .implied = event->written & WRITTEN_IMPLIED,
			     .gap = event->kind == EVENT_OPEN_CALL ? GAP_NO_ENTRY : GAP_NONE,
		     });

	if (event->arguments && self->options.values.args) {
		arguments_format(self->text, event->arguments, event->function->prototype,
				 &self->options.values);
		step.text = self->text;
	} else if (self->options.values.args) {
		step.text = event->text;
	}
	if (self->options.backtraces)
		step.backtrace = event->backtrace;
	stack->last = event->at;
	self->out->put(self->out, &step);
}

static void note(struct reconstructor *self, struct task_stack *stack, const struct event *event,
		 const char *what)
{
	struct step step = step_at(stack, STEP_NOTE, &event->at);

	snprintf(self->text, sizeof(self->text), "%s: %s", event->function->symbol, what);
	step.text = self->text;
	self->out->put(self->out, &step);
}

static void note_stray_exit(struct reconstructor *self, struct task_stack *stack,
			    const struct event *event)
{
	resynchronise(self, stack, event);
	note(self, stack, event, "returned, but its entry was not seen");
}

static void put_comment(struct reconstructor *self, struct task_stack *stack,
			const struct event *event)
{
	struct step step = step_at(stack, STEP_NOTE, &event->at);

	step.text = event->text;
	step.written = event->written;
	self->out->put(self->out, &step);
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
	if (exit->text && !(style->hex && exit->has_retval))
		close->text = exit->text;
	else if (exit->has_retval && retval_format(self->text, exit->retval, prototype, style))
		close->text = self->text;
	/* With return values, the kernel names even the closers of void functions. */
	if (exit->has_retval)
		close->written |= WRITTEN_NAMED;
}

static out_of_line void close_call(struct reconstructor *self, const struct event *event)
{
	struct task_stack *stack = stack_of(self, event->stack);
	size_t keep = frames_within(stack, event->lane, event->depth);
	struct frame *frame = keep < stack->frames.count ? &stack->frames.at[keep] : NULL;

	if (!frame || frame->lane != event->lane || frame->depth != event->depth ||
	    (frame->function != event->function && !frame->implied)) {
		note_stray_exit(self, stack, event);
		return;
	}
	frame->function = event->function;
	close_down_to(self, stack, keep + 1, &event->at, GAP_NO_EXIT);

	struct step step = pop(stack, &event->at);

	step.written |= event->written;
	time_call(self, frame, event, &step);
	add_result(self, event, &step);
	self->totals.calls += frame->gap == GAP_NONE || frame->implied;
	stack->last = event->at;
	self->out->put(self->out, &step);

	/* The next interrupt must not share this one's inline frames. */
	if (event->lane && !event->depth)
		close_down_to(self, stack, frames_within(stack, event->lane - 1, UINT16_MAX),
			      &event->at, GAP_NONE);
}

static int by_root_time(const void *left, const void *right)
{
	const struct task_stack *a = *(struct task_stack *const *)left,
				*b = *(struct task_stack *const *)right;

	if (a->frames.at[0].start != b->frames.at[0].start)
		return a->frames.at[0].start < b->frames.at[0].start ? -1 : 1;
	return a->track < b->track ? -1 : 1;
}

/* In an order that a replay repeats, whatever became of the trees that ended earlier. */
static void abandon_all(struct reconstructor *self, uint64_t time)
{
	self->spare.count = 0;
	array_each(stack, &self->tracks) {
		if ((*stack)->frames.count)
			*array_add(&self->spare) = *stack;
	}
	if (self->spare.count)
		qsort(self->spare.at, self->spare.count, sizeof(*self->spare.at), by_root_time);
	array_each(stack, &self->spare)
		abandon(self, *stack, 0, time, GAP_UNFINISHED);
}

static void pass_on(struct reconstructor *self, const struct event *event, enum step_kind kind)
{
	const struct step step = { .at = event->at,
				   .kind = kind,
				   .lost_events = event->lost_events };

	self->out->put(self->out, &step);
}

static out_of_line void put_rare_event(struct reconstructor *self, const struct event *event)
{
	switch (event->kind) {
	case EVENT_UNWIND:
		resynchronise(self, stack_of(self, event->stack), event);
		break;
	case EVENT_STRAY_EXIT:
		note_stray_exit(self, stack_of(self, event->stack), event);
		break;
	case EVENT_TOO_DEEP:
		self->totals.lost[LOSS_TOO_DEEP]++;
		note(self, stack_of(self, event->stack), event, "called too deep to be recorded");
		break;
	case EVENT_COMMENT:
		put_comment(self, stack_of(self, event->stack), event);
		break;
	case EVENT_TASK_END:
		abandon(self, stack_of(self, event->stack), 0, event->at.time, GAP_UNFINISHED);
		break;
	case EVENT_LOSS:
		self->totals.lost[event->loss] += event->lost_calls;
		if (event->lost_events)
			pass_on(self, event, STEP_LOSS);
		break;
	case EVENT_TICK:
		pass_on(self, event, STEP_TICK);
		break;
	default:
		abandon_all(self, event->at.time);
		self->totals.calls += event->tallied.calls;
		self->totals.unfinished += event->tallied.unfinished;
		self->totals.lost[LOSS_NO_EXIT] += event->tallied.no_exit;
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
	self->out = out;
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
	step_sink_destroy(self->out);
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
