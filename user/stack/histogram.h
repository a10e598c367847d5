/*
 * A latency histogram. To fill one from a live trace, set its layout, point
 * `options->live.collector.histogram` at it and run the pipeline: the kernel then measures the -T
 * functions itself, no call reaches the sink, and the histogram is complete at STEP_END. From a
 * file the calls do arrive, and the sink adds them.
 */
#pragma once

#include <stdint.h>

#include "buckets.h"

struct histogram {
	struct bucket_layout layout;
	uint64_t buckets[MAX_BUCKETS];
	uint64_t count;
	uint64_t total, least, most; /* in nanoseconds; 0 while there are no calls */
};

static inline void histogram_add(struct histogram *histogram, uint64_t duration)
{
	histogram->buckets[bucket_of(&histogram->layout, duration)]++;
	histogram->total += duration;
	if (!histogram->count++ || duration < histogram->least)
		histogram->least = duration;
	if (duration > histogram->most)
		histogram->most = duration;
}
