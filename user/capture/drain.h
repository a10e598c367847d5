/* Reads the collector's rings and slots, and works out up to what time it has seen everything. */
#pragma once

#include "capture/merge.h"

/* The slots are mapped as they come into use, this many at a time: a whole number of pages. */
#define SLOTS_PER_MAPPING 512

struct drain_source {
	struct collector_state *state;
	ARRAY(int) rings;
	uint64_t ring_size;
	int slots;
	uint32_t slot_count;
	uint32_t cpus;
};

struct drain;

/* Logs. */
int drain_create(struct drain **drain, const struct drain_source *source, struct decoder *decoder);
void drain_destroy(struct drain *drain);

/*
 * Sends the events that are complete as of `now`, a time just read, and now and then a tick.
 * Returns whether the rings fill so fast that the next round should follow at once, or a negative
 * errno. Logs.
 */
int drain_round(struct drain *drain, uint64_t now);

/* Whether calls are still coming, and some ring is over half full. */
bool drain_is_pressed(const struct drain *drain);

/* Once recording has been switched off, sends all that is left. Logs. */
int drain_finish(struct drain *drain, uint64_t now);
