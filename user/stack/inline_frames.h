/* Opens and closes inline frames, as the call sites of traced calls imply them. */
#pragma once

#include "stack/rejoin.h"
#include "stack/task_stack.h"

/* Makes the frames between the parent and a new call those of `site`, which may be NULL. */
void inline_frames_align(struct rejoin *out, struct task_stack *stack, const struct event *event,
			 const struct call_site *site);
