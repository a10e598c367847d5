/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Counts and times calls by function and cgroup, whether or not they are recorded too. */
#pragma once

#include "verdicts.h"

static const struct call_stats zero_stats;

/* Call it just before the frame is opened. */
__noinline int stats_start(__u32 index)
{
	struct start_times *times = bpf_map_lookup_elem(&start_times, &index);
	struct slot *slot = slot_at(index);

	if (!slot || !times)
		return 0;

	__u64 depth = slot->depth;
	__u32 missing = slot->calls - times->accounted - depth;

	if (missing) {
		times->accounted += missing;
		__sync_fetch_and_add(&state.untimed, missing);
	}
	if (depth < MAX_FRAMES)
		times->start[depth] = task_clock(read_clock(slot));
	return 0;
}

static __always_inline struct call_stats *stats_of(struct stats_key *key)
{
	struct call_stats *stats = bpf_map_lookup_elem(&call_stats, key);

	if (stats)
		return stats;
	bpf_map_update_elem(&call_stats, key, &zero_stats, BPF_NOEXIST);
	stats = bpf_map_lookup_elem(&call_stats, key);
	if (stats)
		return stats;
	/* The map is full, or we interrupt an update of it. The agent made these entries ahead. */
	*key = (struct stats_key){ OVERFLOW_CGROUP, key->function };
	return bpf_map_lookup_elem(&call_stats, key);
}

/* Call it once the frame is popped. `now` is on task_clock(). */
__noinline int stats_stop(__u32 index, __u64 retval, __u64 now, __u32 passed)
{
	const struct bucket_layout layout = STATS_LAYOUT;
	struct start_times *times = bpf_map_lookup_elem(&start_times, &index);
	struct slot *slot = slot_at(index);

	if (!slot || !times)
		return 0;

	__u64 top = slot->depth;

	times->accounted += !passed;
	if (top >= MAX_FRAMES || !passed)
		return 0;

	__u64 duration = now > times->start[top] ? now - times->start[top] : 0;
	struct stats_key key = { slot->batch.cgroup, slot->tag[top] >> TAG_FUNCTION_SHIFT,
				 group_of(index, top) };
	struct call_stats *stats = stats_of(&key);
	__u64 bucket = bucket_of(&layout, duration);

	barrier_var(bucket);
	if (!stats || bucket >= STATS_BUCKETS)
		return 0;
	times->accounted++;
	__sync_fetch_and_add(&stats->buckets[bucket], 1);
	__sync_fetch_and_add(&stats->total, duration);
	if (error_of(slot->tag[top], retval))
		__sync_fetch_and_add(&stats->errors, 1);
	return 0;
}
