/* Holds the events of the root calls that are running, within a bound that containers share. */
#pragma once

#include "base/map.h"
#include "recording/held_root.h"
#include "recording/recorder.h"

struct gap_size {
	uint64_t calls, events;
};

struct waiting_root {
	struct held_root held; /* never empty */
	size_t finished; /* events, without the entries of the calls that are still open */
	struct gap_size missing[LOSSES];
	size_t gap_at; /* the event before which those are missing */

	/* For whoever saves it. */
	char *name; /* of its recording, if it has one; freed with the root */
	uint64_t counted; /* left-out calls that are in the totals already */
	bool refused; /* by the rate limit, while it ran */
};

/* All zeroes is the start. */
struct waiting_roots {
	struct map by_stack;
	size_t finished; /* in all roots */
};

void waiting_roots_deinit(struct waiting_roots *roots);

/*
 * If the event ends a root, returns that, and the caller destroys it. Past HELD_EVENTS, shortens
 * the longest roots of the containers that hold the most.
 */
struct waiting_root *waiting_roots_put(struct waiting_roots *roots, const struct event *event);
void waiting_root_destroy(struct waiting_roots *roots, struct waiting_root *root);

/* Leaves out the older half of the calls that are over. Returns false if there are none. */
bool waiting_root_shorten(struct waiting_roots *roots, struct waiting_root *root);

/* Saves its events, with a loss where some are missing. */
void waiting_root_record(const struct waiting_root *root, struct recorder *recorder);

/* A hash of its container's label, which stays the same when the container's cgroups go. */
uint64_t waiting_root_owner(const struct waiting_root *root);
