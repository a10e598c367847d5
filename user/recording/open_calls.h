/*
 * The calls that are open on each stack. The writer and the reader both keep them, so that a file
 * need not say at what depth an entry lies, or which function an exit leaves.
 */
#pragma once

#include "model/event.h"

struct open_level {
	ARRAY(const struct function *);
};

struct open_stack {
	uint64_t key;
	struct open_level levels[CONTEXT_LEVELS];
	uint32_t chunk; /* for the writer: the last chunk that listed these calls, plus 1 */
};

/* All zeroes is the start. */
struct open_calls {
	struct map stacks;
	struct open_stack *current;
};

void open_calls_deinit(struct open_calls *calls);

struct open_stack *open_calls_switch(struct open_calls *calls, uint64_t key);

/* The stack stays valid until another is asked for. */
static inline struct open_stack *open_calls_stack(struct open_calls *calls, uint64_t key)
{
	return calls->current && calls->current->key == key ? calls->current :
							      open_calls_switch(calls, key);
}

static inline bool open_stack_is_empty(const struct open_stack *stack)
{
	for (int level = 0; level < CONTEXT_LEVELS; level++) {
		if (stack->levels[level].count)
			return false;
	}
	return true;
}
