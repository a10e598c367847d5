/* Holds each root call until it returns, then passes it on in one piece or drops it. */
#pragma once

#include "stack/step.h"

#define ANY_ERROR (MAX_ERRNO + 1)
#define ROOT_GATE_STEPS 200000

/* With no test set, every root passes. With both, a root must pass both. */
struct root_test {
	uint64_t slower_than;
	int error; /* 0, an errno, or ANY_ERROR */
};

static inline bool root_test_is_set(const struct root_test *test)
{
	return test->slower_than || test->error;
}

static inline bool root_test_passes(const struct root_test *test, uint64_t duration, int error)
{
	return duration >= test->slower_than &&
	       (!test->error || (error && (test->error == ANY_ERROR || test->error == error)));
}

struct root_totals {
	uint64_t seen;
	uint64_t kept;
	uint64_t undecided; /* dropped because a gap hid their duration or result */
	uint64_t omitted_calls; /* left out of kept roots to bound memory */
};

/*
 * Takes over `out`, and holds at most `limit` steps beyond the open frames. Past that, the largest
 * root goes out in pieces if it is sure to pass; otherwise its oldest finished calls give way to a
 * note. Under an error test, marks the call where the error began.
 */
struct step_sink *root_gate_create(const struct root_test *test, size_t limit,
				   struct root_totals *totals, struct step_sink *out);
