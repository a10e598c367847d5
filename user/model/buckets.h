/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How calls are counted by duration. The BPF programs include this too. */
#pragma once

#include <linux/types.h>

#define DEFAULT_BUCKETS 22
#define MAX_BUCKETS (1 << 20)

/*
 * The buckets of perf ftrace latency. Durations count in whole units. With no range, bucket 0 holds
 * 0 and bucket i holds 2^(i-1) up to 2^i. With one, bucket 0 holds what is below `least`, and each
 * later bucket `range` units more. The last bucket takes all the rest.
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

/*
 * One call of foo may pass through several traced functions: the entry point of the system call
 * foo, foo itself, and foo.part.0, which the compiler split from it. So that it counts once, their
 * ids are the same but for the stage in the low bits. A function that is not measured has id 0.
 */
#define MEASURE_STAGE_MASK 3
enum measure_stage { STAGE_SYSCALL = 1, STAGE_FUNCTION, STAGE_PART };

/* Whether a frame is a call to measure, and not a later stage of its parent's call. */
static inline __attribute__((always_inline)) int measure_begins_call(__u32 id, __u32 parent)
{
	return id && ((id ^ parent) > MEASURE_STAGE_MASK || !parent || id <= parent);
}

#define STATS_BUCKETS 26
#define STATS_LAYOUT ((struct bucket_layout){ .unit = 1000, .count = STATS_BUCKETS })

/* What the monitor counts of one function in one cgroup. */
struct call_stats {
	__u64 errors;
	__u64 total; /* nanoseconds */
	__u64 buckets[STATS_BUCKETS];
};
