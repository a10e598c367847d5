/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The buckets of a latency histogram, as perf ftrace latency draws them. Shared with the agent. */
#pragma once

#include <linux/types.h>

#define DEFAULT_BUCKETS 22
#define MAX_BUCKETS 1024

/*
 * Durations count in whole units. With no range, bucket 0 holds 0 and bucket i holds 2^(i-1) up to
 * 2^i. With one, bucket 0 holds what is below `least`, and each later bucket `range` units more.
 * The last bucket takes all the rest.
 */
struct bucket_layout {
	__u64 unit; /* in nanoseconds */
	__u64 range;
	__u64 least;
	__u64 count; /* of buckets; 0 for no histogram */
};

static inline __attribute__((always_inline)) __u64 bucket_of(
	const volatile struct bucket_layout *layout, __u64 duration)
{
	__u64 units = duration / layout->unit, bucket = 0;

	if (layout->range) {
		bucket = units < layout->least ? 0 : (units - layout->least) / layout->range + 1;
	} else {
		for (__u32 shift = 32; shift; shift /= 2) {
			/* No branch, so that the verifier has one path to follow. */
			__u64 step = ((-(units >> shift)) >> 63) * shift;

			units >>= step;
			bucket += step;
		}
		bucket += units;
	}
	return bucket < layout->count ? bucket : layout->count - 1;
}
