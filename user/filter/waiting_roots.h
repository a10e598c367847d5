/* Holds the events of the root calls that are running, within a bound that containers share. */
#pragma once

#include "base/map.h"
#include "filter/held_root.h"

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
	size_t limit; /* of those; 0 for HELD_EVENTS */
};

void waiting_roots_deinit(struct waiting_roots *roots);

/* Whether the event is part of a root. Any other is ignored. */
bool waiting_roots_take(const struct waiting_roots *roots, const struct event *event);

/*
 * If the event ends a root, returns that, and the caller destroys it. Past the limit, shortens
 * the longest roots of the containers that hold the most.
 */
struct waiting_root *waiting_roots_put(struct waiting_roots *roots, const struct event *event);
void waiting_root_destroy(struct waiting_roots *roots, struct waiting_root *root);

/* Leaves out the older half of the calls that are over. Returns false if there are none. */
bool waiting_root_shorten(struct waiting_roots *roots, struct waiting_root *root);

/* Sends its events, with a loss where some are missing. Unless it is `kept`, sends only losses. */
void waiting_root_send(const struct waiting_root *root, bool kept, struct event_sink *out);

/* The event that opened the call at `level` and `depth`, which must be open. */
struct event *waiting_root_opener(const struct waiting_root *root, uint8_t level, uint16_t depth);

/*
 * Ends the innermost open call of a stack, which is at `level` and `depth`, as if it had never been
 * made. What lay beneath it moves up. Returns as waiting_roots_put(), but the root may be empty.
 */
struct waiting_root *waiting_roots_retract(struct waiting_roots *roots, uint64_t stack,
					   uint8_t level, uint16_t depth);

struct waiting_root_list {
	ARRAY(struct waiting_root *);
};

/* All of them, oldest first. The caller frees `at`. */
struct waiting_root_list waiting_roots_list(const struct waiting_roots *roots);

/* A hash of its container's label, which stays the same when the container's cgroups go. */
uint64_t waiting_root_owner(const struct waiting_root *root);
