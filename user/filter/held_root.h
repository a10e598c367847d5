/* Holds a root call's events until it is known whether they are to be saved. */
#pragma once

#include "model/event.h"
#include "model/view.h"

/* How many events all roots together may hold. */
#define HELD_EVENTS 100000
#define MANY_HELD_EVENTS 2000000 /* where a longer root would have to lose calls */

/* All zeroes is the start. */
struct held_root {
	ARRAY(struct event) events;
	uint16_t depths[CONTEXT_LEVELS];
	uint32_t open; /* calls, in all levels; the root is over when none is left */
};

/* Copies an event so that it outlasts put(). */
void held_event_init(struct event *held, const struct event *event);
void held_event_deinit(const struct event *held);

void held_root_add(struct held_root *root, const struct event *event);
/* Frees the events, and keeps the count of open calls. */
void held_root_clear(struct held_root *root);

static inline const struct event *held_root_first(const struct held_root *root)
{
	return root->events.at;
}

/* Whether the root has its entry, and `last`, the event that ends it, is its exit. */
bool held_root_is_whole(const struct held_root *root, const struct event *last);
bool held_root_passes(const struct held_root *root, const struct event *last,
		      const struct root_test *test, bool no_sleep_time);
