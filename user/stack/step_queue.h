/* The steps of one root until it is kept or dropped. The older ones may be compressed. */
#pragma once

#include "model/step.h"

struct held_step {
	struct step step; /* STEP_LOSS stands for calls that were left out here */
	uint64_t serial;
};

/* All zeroes is an empty one. */
struct step_queue {
	ARRAY(struct step_pack {
		void *bytes;
		size_t size;
	}) packs;
	size_t packed_bytes;
	ARRAY(struct held_step) recent;
};

static inline void step_queue_add(struct step_queue *queue, const struct step *step,
				  uint64_t serial)
{
	struct held_step *held = array_add(&queue->recent);

	step_keep(&held->step, step);
	held->serial = serial;
}

/* Compresses the recent steps. */
void step_queue_pack(struct step_queue *queue);

/*
 * Leaves out the frames that both opened and closed among the recent steps. The last `spared` steps
 * stay, as does any close that `is_needed` asks for, with the frames around it.
 */
void step_queue_thin(struct step_queue *queue, size_t spared,
		     bool (*is_needed)(void *context, const struct held_step *close),
		     void *context);

/* Gives every step to `take`, in order, unless that is NULL. Leaves the queue empty. */
void step_queue_drain(struct step_queue *queue, void (*take)(void *context, struct held_step *held),
		      void *context);

void step_queue_deinit(struct step_queue *queue);
