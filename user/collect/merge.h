/* Merges the batches of all slots into one stream in time order. */
#pragma once

#include "abi.h"
#include "collect/decoder.h"

/* A batch that waits to be merged. The owner embeds it, and gets it back through `done`. */
struct queued_batch {
	const struct batch *batch;
	struct queued_batch *next;
	void (*done)(struct queued_batch *queued);
};

struct slot_queue {
	struct slot_history history;
	struct queued_batch *first, *last; /* by sequence number */
	struct queued_batch *recent; /* added last; the next from the same ring goes after it */
	uint32_t seq; /* of the latest batch that was begun */
	uint32_t decoded; /* records of that batch */
	uint64_t next_time;
};

struct merge {
	struct decoder *decoder;
	struct map queues; /* by slot and stream */
	ARRAY(struct slot_queue *) heap; /* those that have batches */
};

void merge_deinit(struct merge *merge);

/* Whether the merge has yet to see the first `used` records of a slot's batch `seq`. */
bool merge_lacks(const struct merge *merge, uint32_t slot, uint32_t stream, uint32_t seq,
		 uint32_t used);

/* Batches may come in any order, and again at a greater length. */
void merge_add(struct merge *merge, struct queued_batch *queued);

/* Decodes all records up to the time `until`. The caller has added every one of those. */
void merge_run(struct merge *merge, uint64_t until);
