/* A latency histogram, which either the kernel or a sink fills. */
#pragma once

#include "base/common.h"
#include "model/buckets.h"

struct histogram {
	struct bucket_layout layout;
	uint64_t *buckets; /* `layout.count` of them */
	uint64_t count;
	uint64_t unfinished; /* measured calls that the kernel still had open */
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
