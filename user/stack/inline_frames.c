/* Opens and closes inline frames, as the call sites of traced calls imply them. */
#include "stack/inline_frames.h"

static out_of_line void close_top(struct rejoin *out, struct task_stack *stack,
				  const struct moment *at)
{
	struct step step = task_stack_pop(stack, at);

	rejoin_put(out, &step);
}

static in_line void close_down_to(struct rejoin *out, struct task_stack *stack, size_t keep,
				  const struct moment *at)
{
	while (stack->frames.count > keep)
		close_top(out, stack, at);
}

static in_line void open_frame(struct rejoin *out, struct task_stack *stack,
			       const struct event *event, size_t place, struct frame frame)
{
	close_down_to(out, stack, place, &event->at);

	struct step step = task_stack_push(stack, event, frame);

	rejoin_put(out, &step);
}

/* Opens what is not yet open of `instance` and the instances around it, from frame `first` on. */
static void open_instances(struct rejoin *out, struct task_stack *stack, const struct event *event,
			   const struct inline_instance *instance, size_t first)
{
	if (!instance)
		return;

	size_t place = first + instance->depth - 1;

	if (place < stack->frames.count && stack->frames.at[place].instance == instance)
		return;
	open_instances(out, stack, event, instance->outer, first);
	open_frame(out, stack, event, place,
		   (struct frame){ .kind = instance->untraced ? FRAME_UNTRACED : FRAME_INLINE,
				   .function = instance->function,
				   .instance = instance });
}

/*
 * Whether `event` begins an interrupt in the inline frame `top`. Text has no context levels, so
 * there a hardirq is told by its latency flags, unless its call site is in an inline function.
 */
static bool interrupts(const struct event *event, const struct frame *top)
{
	return top->level < event->level ||
	       (event->at.context >= CONTEXT_HARDIRQ && event->at.context > top->context &&
		!(event->site && event->site->inlined));
}

/* An inline function's end is never seen, so an interrupt is not shown inside one; see rejoin.h. */
static out_of_line void close_interrupted_frames(struct rejoin *out, struct task_stack *stack,
						 const struct event *event)
{
	struct moment at = stack->last;

	at.time = event->at.time;
	at.cpu = event->at.cpu;
	at.flags[0] = '\0';
	while (stack->frames.count &&
	       stack->frames.at[stack->frames.count - 1].kind != FRAME_CALL) {
		struct step step = task_stack_pop(stack, &at);

		rejoin_put_interrupted(out, &step);
	}
}

void inline_frames_align(struct rejoin *out, struct task_stack *stack, const struct event *event,
			 const struct call_site *site)
{
	size_t first = stack->frames.count;

	while (first && stack->frames.at[first - 1].kind != FRAME_CALL)
		first--;
	if (first < stack->frames.count && interrupts(event, &stack->frames.at[first]))
		close_interrupted_frames(out, stack, event);
	if (!site || !site->inlined || !first) {
		close_down_to(out, stack, first, &event->at);
		return;
	}

	const struct frame *parent = &stack->frames.at[first - 1];

	if (parent->level != event->level || parent->function != site->host) {
		const struct frame *host = parent + 1;

		if (first == stack->frames.count || host->kind != FRAME_UNTRACED ||
		    host->function != site->host)
			open_frame(
				out, stack, event, first,
				(struct frame){ .kind = FRAME_UNTRACED, .function = site->host });
		first++;
	}
	open_instances(out, stack, event, site->inlined, first);
	close_down_to(out, stack, first + site->inlined->depth, &event->at);
}
