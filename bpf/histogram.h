/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Adds calls to a histogram in place of recording them. No batch is ever sent. */
#pragma once

#include "slot.h"

/* Call it just before the frame is opened. */
static __always_inline void histogram_start(struct slot *slot, __u32 id)
{
	__u64 now = task_clock(slot), depth = slot->depth;

	if (depth < MAX_FRAMES) {
		slot->batch.records[depth].value = now;
		slot->batch.records[depth].aux = id;
	}
}

__noinline int histogram_pop(__u32 index)
{
	struct slot *slot = slot_at(index);

	if (!slot)
		return 0;

	__u64 now = task_clock(slot), depth = slot->depth - 1;

	if (depth >= MAX_FRAMES)
		return 0;

	__u64 start = slot->batch.records[depth].value, duration = now > start ? now - start : 0;
	struct slot_totals *totals = (struct slot_totals *)&slot->batch.records[MAX_FRAMES];

	slot->depth = depth;
	totals->exits++;
	if (!measure_begins_call(slot->batch.records[depth].aux,
				 depth ? slot->batch.records[depth - 1].aux : 0))
		return 0;

	__u32 bucket = bucket_of(&options.buckets, duration);
	__u64 *count = bpf_map_lookup_elem(&buckets, &bucket);

	/* The slot is ours alone. The CPU's counts are shared with whatever preempts us. */
	if (count)
		__sync_fetch_and_add(count, 1);
	totals->total += duration;
	if (!totals->count++ || duration < totals->least)
		totals->least = duration;
	if (duration > totals->most)
		totals->most = duration;
	return 0;
}
