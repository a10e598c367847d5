/* Histograms of how long the calls of chosen functions take. */
#pragma once

#include "analysis/coverage.h"
#include "filter/pattern.h"
#include "model/histogram.h"

struct latency_call {
	uint32_t id; /* from patterns_measure_id() */
	uint8_t context;
};

struct latency_track {
	ARRAY(struct latency_call) calls; /* by depth */
};

/* Set the first three, and zero the rest. It takes over the histogram's buckets. */
struct latency {
	const struct patterns *measured;
	struct grouping grouping;
	struct histogram histogram; /* of all calls */

	struct histogram_groups groups; /* at the end, only those in use, the largest total first */
	struct coverage coverage;
	ARRAY(uint64_t) ids; /* by function id: 1 plus its patterns_measure_id(), or 0 */
	ARRAY(struct latency_track) tracks;
};

void latency_put(struct latency *self, const struct step *step);
void latency_deinit(struct latency *self);
