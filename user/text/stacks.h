/* Follows the calls in lines of text from task to task, and sends their events. */
#pragma once

#include "text/sites.h"

struct text_stacks {
	struct text_sites sites;
	struct event_sink *out;
	bool by_braces; /* the indentation means nothing */
	uint32_t margin; /* blanks that every line has */
	struct map by_task;
	ARRAY(struct text_stack *) spare;
	ARRAY(struct text_cpu) cpus;
	ARRAY(uint8_t) contexts; /* by function id: 1 plus the context that it enters */
	uint64_t last_key;
	uint64_t last_time;
};

void text_stacks_deinit(struct text_stacks *stacks);

/* Tells who runs on a CPU before its first banner. Only the first word on each CPU counts. */
void text_stacks_foresee(struct text_stacks *stacks, uint16_t cpu, const struct task *task);

/* Gives -E2BIG, unlogged, for a line deeper than EVENT_MAX_DEPTH. Logs other errors. */
int text_stacks_put(struct text_stacks *stacks, struct line *line);
