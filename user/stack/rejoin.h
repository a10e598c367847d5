/*
 * Joins the two halves of an inline frame that an interrupt has split.
 *
 * Nothing tells when an inline function ends, so an interrupt closes the inline frames that it
 * finds open. If the task's next call comes from the same frames, they were not over. Until that
 * call, the steps of all tracks wait here, to keep their order. The wait is bounded; after it, a
 * frame stays in two pieces.
 */
#pragma once

#include "model/step.h"

struct rejoin {
	struct step_sink *route; /* `out`, or `input` while steps are waiting */
	struct step_sink input;
	struct step_sink *out;
	ARRAY(struct waiting_step) queue; /* a ring */
	uint64_t head, tail;
	ARRAY(struct rejoin_track) tracks;
};

/* Takes over `out`. */
void rejoin_init(struct rejoin *rejoin, struct step_sink *out);
void rejoin_deinit(struct rejoin *rejoin);

static inline void rejoin_put(struct rejoin *rejoin, const struct step *step)
{
	rejoin->route->put(rejoin->route, step);
}

/* Sends the closer of a frame that an interrupt has found open. Inner frames come first. */
void rejoin_put_interrupted(struct rejoin *rejoin, const struct step *close);
