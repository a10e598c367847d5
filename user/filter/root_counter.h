/* For --count: passes on the first root calls that end and pass the test, and nothing after them.
 */
#pragma once

#include "filter/waiting_roots.h"

/* The caller sets the members from `out` to `enough`, and the others to zero. */
struct root_counter {
	struct event_sink sink;
	struct event_sink *out;
	struct root_test test;
	bool no_sleep_time;
	uint64_t left;
	uint64_t *rejected; /* it adds the roots that fail the test */
	bool *enough; /* set with the last root */

	struct waiting_roots roots;
};

/* Returns the sink that takes its events. */
struct event_sink *root_counter_init(struct root_counter *counter);
void root_counter_deinit(struct root_counter *counter);
