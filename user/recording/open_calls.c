/* The calls that are open on each stack. Empty stacks are forgotten. */
#include "recording/open_calls.h"

static void destroy_stack(void *pointer)
{
	struct open_stack *stack = pointer;

	for (int level = 0; level < CONTEXT_LEVELS; level++)
		free(stack->levels[level].at);
	free(stack);
}

void open_calls_deinit(struct open_calls *self)
{
	map_deinit(&self->stacks, destroy_stack);
	self->current = NULL;
}

struct open_stack *open_calls_switch(struct open_calls *self, uint64_t key)
{
	struct open_stack *stack = map_get(&self->stacks, key), *spare = NULL;

	if (self->current && open_stack_is_empty(self->current)) {
		spare = self->current;
		map_remove(&self->stacks, spare->key);
	}
	if (!stack) {
		stack = spare ?: NEW(struct open_stack);
		stack->key = key;
		map_put(&self->stacks, key, stack);
	} else if (spare) {
		destroy_stack(spare);
	}
	return self->current = stack;
}
