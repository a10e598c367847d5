/* Holds each root call's events until it returns, so that only roots which pass a test are saved.
 */
#pragma once

#include "recording/recorder.h"
#include "stack/root_gate.h"

struct root_saver;

struct held_event {
	struct event event;
	void *extras; /* what its arguments and backtrace point into */
};

struct root_taker {
	/* `count` is 0 for a root that passed, but was too long to hold. */
	void (*take)(struct root_taker *taker, const struct held_event *events, size_t count);
};

/* Whatever cannot be judged, or is too long to hold, is saved; a replay applies the test again. */
struct root_saver *root_saver_create(const struct root_test *test, struct recorder *recorder);
/* Hands over each root that is known to pass, in one piece, and drops all else. */
struct root_saver *root_saver_create_for(const struct root_test *test, struct root_taker *taker);
void root_saver_destroy(struct root_saver *saver);

void root_saver_put(struct root_saver *saver, const struct event *event);
