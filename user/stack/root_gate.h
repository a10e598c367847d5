/* Holds each root call until it returns, then passes it on in one piece or drops it. */
#pragma once

#include "model/step.h"
#include "model/view.h"

struct root_totals {
	uint64_t seen;
	uint64_t kept;
	uint64_t undecided; /* dropped because a gap hid their duration or result */
	uint64_t omitted_calls; /* left out of kept roots to bound memory */
};

struct root_limits {
	size_t steps; /* held uncompressed; at least 2 */
	size_t packed_bytes;
};

/*
 * Takes over `out`. `limits` may be NULL for the usual ones. Past `steps`, a root that is sure to
 * pass goes out in pieces, and the others are compressed. Past `packed_bytes` too, their older
 * calls are dropped and counted. Under an error test, marks the call where the error began.
 */
struct step_sink *root_gate_create(const struct root_test *test, const struct root_limits *limits,
				   struct root_totals *totals, struct step_sink *out);
