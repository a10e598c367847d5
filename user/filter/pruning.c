/* Follows each stack, and passes on the events of the calls that are kept. */
#include "filter/pruning.h"

struct pruned_stack {
	ARRAY(struct pruned_frame) frames;
};

static void forward(struct pruning *self, const struct event *event, enum event_kind kind,
		    uint16_t depth)
{
	struct event copy = *event;

	copy.kind = kind;
	copy.depth = depth;
	self->out->put(self->out, &copy);
}

/* Pops the frames from `depth` of the event's level on, and passes that on if any was kept. */
static void unwind(struct pruning *self, struct pruned_stack *stack, const struct event *event,
		   uint32_t depth)
{
	const struct pruned_frame *top;
	bool any_kept = false;

	while ((top = stack_top(&stack->frames)) &&
	       (top->level > event->level || (top->level == event->level && top->depth >= depth))) {
		any_kept |= top->kept;
		stack->frames.count--;
	}
	if (any_kept)
		forward(self, event, event->kind == EVENT_TASK_END ? EVENT_TASK_END : EVENT_UNWIND,
			top && top->level == event->level ? top->kept_in_level : 0);
}

void pruning_put(struct pruning *self, const struct event *event)
{
	struct pruned_stack *stack = map_get(&self->stacks, event->stack);

	if (!stack)
		map_put(&self->stacks, event->stack, stack = NEW(struct pruned_stack));
	if (event->kind != EVENT_COMMENT)
		unwind(self, stack, event, event->depth + (event->kind == EVENT_EXIT));
	if (event->kind == EVENT_UNWIND || event->kind == EVENT_TASK_END)
		return;

	const struct pruned_frame *top = stack_top(&stack->frames);

	if (event->kind == EVENT_EXIT) {
		if (top && top->level == event->level && top->depth == event->depth) {
			stack->frames.count--;
			if (top->kept)
				forward(self, event, EVENT_EXIT, top->kept_in_level - 1);
		}
		return;
	}

	struct pruned_frame frame = {
		.depth = event->depth,
		.level = event->level,
		.kept_in_level = top && top->level == event->level ? top->kept_in_level : 0,
		.kept_in_all = top ? top->kept_in_all : 0,
	};

	self->decide(self, event, top, &frame);
	frame.kept_in_level += frame.kept;
	frame.kept_in_all += frame.kept;
	if (frame.kept)
		forward(self, event, event->kind, frame.kept_in_level - 1);
	if (event->kind == EVENT_ENTRY || event->kind == EVENT_OPEN_CALL)
		*array_add(&stack->frames) = frame; /* NOLINT(*NullDereference): it has grown */
}

static void destroy_stack(void *stack)
{
	free(((struct pruned_stack *)stack)->frames.at);
	free(stack);
}

void pruning_deinit(struct pruning *self)
{
	map_deinit(&self->stacks, destroy_stack);
}
