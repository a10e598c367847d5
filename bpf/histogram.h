/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Adds calls to a histogram in place of recording them. No batch is ever sent. */
#pragma once

#include "verdicts.h"

#define BOUND_TRIES 4

/* Call it just before the frame is opened. */
static __always_inline void histogram_start(struct slot *slot, __u32 id)
{
	__u64 now = task_clock(read_clock(slot)), depth = slot->depth;

	if (depth < MAX_FRAMES) {
		slot->batch.records[depth].value = now;
		slot->batch.records[depth].aux = id;
	}
}

static __always_inline void move_bound(__u64 *bound, __u64 duration, bool up)
{
	__u64 seen = *bound;

	for (int i = 0; i < BOUND_TRIES && (up ? duration > seen : duration < seen); i++) {
		__u64 before = seen;

		seen = __sync_val_compare_and_swap(bound, before, duration);
		if (seen == before)
			break;
	}
}

/* A call that finds no room here is still in the histogram of all, and the agent sees that. */
__noinline int count_in_group(__u64 value, __u64 form, __u64 bucket, __u64 duration)
{
	const struct group_bucket_key key = { { value, form }, bucket };

	if (!config.verdicts.groups && !options.buckets_by_cgroup)
		return 0;

	struct duration_totals *totals = bpf_map_lookup_elem(&group_buckets, &key);

	if (!totals) {
		const struct duration_totals first = { 0, 0, duration, duration };

		bpf_map_update_elem(&group_buckets, &key, &first, BPF_NOEXIST);
		totals = bpf_map_lookup_elem(&group_buckets, &key);
	}
	if (!totals)
		return 0;
	__sync_fetch_and_add(&totals->count, 1);
	__sync_fetch_and_add(&totals->total, duration);
	move_bound(&totals->least, duration, false);
	move_bound(&totals->most, duration, true);
	return 0;
}

/* Call it once the frame is popped. `now` is on task_clock(). */
__noinline int histogram_stop(__u32 index, __u64 now, __u32 passed)
{
	struct slot *slot = slot_at(index);

	if (!slot || !options.buckets.count)
		return 0;

	__u64 depth = slot->depth;

	if (depth >= MAX_FRAMES)
		return 0;

	__u64 start = slot->batch.records[depth].value, duration = now > start ? now - start : 0;
	struct slot_totals *totals = (struct slot_totals *)&slot->batch.records[MAX_FRAMES];
	struct duration_totals *measured = &totals->measured;

	totals->exits++;
	if (!passed || !measure_begins_call(slot->batch.records[depth].aux,
					    depth ? slot->batch.records[depth - 1].aux : 0))
		return 0;

	__u32 bucket = bucket_of(&options.buckets, duration);
	__u64 *count = bpf_map_lookup_elem(&buckets, &bucket);

	/* The slot is ours alone. The CPU's counts are shared with whatever preempts us. */
	if (count)
		__sync_fetch_and_add(count, 1);
	measured->total += duration;
	if (!measured->count++ || duration < measured->least)
		measured->least = duration;
	if (duration > measured->most)
		measured->most = duration;
	if (options.buckets_by_cgroup)
		return count_in_group(slot->batch.cgroup, BY_CGROUP, bucket, duration);
	if (config.verdicts.groups) {
		struct group_key group = group_of(index, depth);

		count_in_group(group.value, group.form, bucket, duration);
	}
	return 0;
}
