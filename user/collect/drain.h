/* Reads the collector's rings and slots, and works out up to what time it has seen everything. */
#pragma once

#include "collect/merge.h"

/* Slots are mapped as they come into use, this many at a time. That is a whole number of pages. */
static inline size_t slots_per_mapping(void)
{
	return getpagesize() / _Alignof(struct slot);
}

#define load_acquire(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)

struct drain_source {
	struct collector_state *state;
	ARRAY(int) rings;
	uint64_t ring_size;
	int slots;
	uint32_t slot_count;
	uint32_t cpus;
	/* Where roots are held in the kernel; else all 0. */
	int blocks;
	int release_root; /* that program */
	uint64_t
		release_after; /* a root that has run for this long is wanted at once; 0 for none */
};

/* The slots that have ever been used have numbers below this. */
static inline uint32_t slots_in_use(const struct drain_source *source)
{
	uint32_t fresh = load_acquire(&source->state->fresh_slot);

	return fresh < source->slot_count ? fresh : source->slot_count;
}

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

/* Once recording has been switched off, sends all that is left. Logs. */
int drain_finish(struct drain *drain, uint64_t now);
