/* Takes some calls out of a stream of events, and gives the rest the depths that they then have. */
#pragma once

#include "model/event.h"

struct pruned_frame {
	uint16_t depth;
	uint8_t level;
	bool kept;
	bool hidden; /* for whoever decides: nothing beneath it is to be kept */
	uint16_t kept_in_level; /* up to and including this frame */
	uint16_t kept_in_all;
};

/* Set the first two, and zero the rest. */
struct pruning {
	/*
	 * Sets `kept` and `hidden` in the frame that `event` opens, or would if it opened one. The
	 * counts in `frame` do not include it yet. `top` is the frame above, or NULL.
	 */
	void (*decide)(struct pruning *pruning, const struct event *event,
		       const struct pruned_frame *top, struct pruned_frame *frame);
	struct event_sink *out;
	struct map stacks;
};

/* Takes any event that has a stack. */
void pruning_put(struct pruning *pruning, const struct event *event);
void pruning_deinit(struct pruning *pruning);
