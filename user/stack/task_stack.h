/* One task's open frames, and the steps that open and close them. */
#pragma once

#include "model/step.h"

struct frame {
	const struct function *function;
	const struct call_site *site;
	const struct inline_instance *instance;
	uint64_t start;
	uint64_t slept;
	uint16_t depth; /* the event's, within its context level; exits are matched by it */
	uint8_t level;
	enum frame_kind kind;
	enum gap gap;
	uint8_t context;
	char context_flag; /* the third latency flag on entry, or 0 */
	bool implied; /* see WRITTEN_IMPLIED */
};

struct task_stack {
	ARRAY(struct frame) frames;
	uint64_t key;
	uint32_t track;
	uint16_t calls; /* how many of the frames are calls */
	struct moment last; /* of its latest entry or exit */
};

/* A step at the top of the stack. */
static inline struct step step_at(const struct task_stack *stack, enum step_kind kind,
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

static inline void step_describe_frame(struct step *step, const struct frame *frame)
{
	step->frame = frame->kind;
	step->gap = frame->gap;
	step->function = frame->function;
	step->site = frame->site;
	step->instance = frame->instance;
	step->written = frame->implied ? WRITTEN_IMPLIED : 0;
}

/* Returns the frame's opening step, for the caller to complete and send. */
static in_line struct step task_stack_push(struct task_stack *stack, const struct event *event,
					   struct frame frame)
{
	struct step step = step_at(stack, STEP_OPEN, &event->at);

	frame.start = event->at.time;
	frame.slept = event->slept;
	frame.depth = event->depth;
	frame.level = event->level;
	frame.context = event->at.context;
	frame.context_flag = event->at.flags[0] ? event->at.flags[2] : 0;
	*array_add(&stack->frames) = frame;
	stack->calls += frame.kind == FRAME_CALL;
	step_describe_frame(&step, &frame);
	return step;
}

/* Returns the frame's closing step, for the caller to complete and send. */
static in_line struct step task_stack_pop(struct task_stack *stack, const struct moment *at)
{
	const struct frame *frame = &stack->frames.at[--stack->frames.count];

	stack->calls -= frame->kind == FRAME_CALL;

	struct step step = step_at(stack, STEP_CLOSE, at);

	step_describe_frame(&step, frame);
	step.at.context = frame->context;
	/* Of the flags, only the context is sure to be as it was on entry. */
	if (!at->flags[0] && frame->context_flag) {
		memcpy(step.at.flags, ".....", FLAGS_SIZE);
		step.at.flags[2] = frame->context_flag;
	}
	return step;
}
