/* Follows the calls in lines of text from task to task, and sends their events. */
#pragma once

#include "fgraph_text/indentation.h"
#include "fgraph_text/losses.h"
#include "fgraph_text/sites.h"

struct text_stacks {
	struct text_sites sites;
	struct event_sink *out;
	struct indentation indentation;
	uint64_t misaligned; /* calls between two levels, which were placed by their braces */
	struct text_losses losses;
	struct map by_task;
	ARRAY(struct text_stack *) spare;
	ARRAY(struct text_cpu) cpus;
	ARRAY(uint8_t) contexts; /* by function id: 1 plus the context that it enters */
	uint64_t last_key;
	uint64_t last_task;
	uint64_t last_time;
};

void text_stacks_deinit(struct text_stacks *stacks);

/* Sets who runs on a CPU before its first banner. Only the first call for each CPU counts. */
void text_stacks_set_first_task(struct text_stacks *stacks, uint16_t cpu, const struct task *task);

/* Gives -E2BIG, unlogged, for a line deeper than EVENT_MAX_DEPTH. Logs other errors. */
int text_stacks_put(struct text_stacks *stacks, struct line *line);

/* Sends the last losses, and EVENT_END. */
void text_stacks_finish(struct text_stacks *stacks);
