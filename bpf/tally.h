/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Adds calls to a histogram in place of recording them. No batch is ever sent. */
#pragma once

#include "lane.h"
#include "maps.h"

static __always_inline __u64 tally_clock(struct slot *slot)
{
	struct record stamp[2];

	lane_stamp(slot, stamp);
	return stamp[0].value - (config.sleep_time ? stamp[1].value : 0);
}

/* The batch is not needed, so its records hold the frames' start times. */
static __always_inline void tally_push(struct slot *slot, __u32 addr, __u32 tag)
{
	__u64 now = config.metering ? 0 : tally_clock(slot), depth = slot->depth;

	if (depth >= MAX_FRAMES)
		return;
	slot->batch.records[depth].value = now;
	slot->addr[depth] = addr;
	slot->tag[depth] = tag;
	ordered();
	slot->depth = depth + 1;
	slot->calls++;
}

__noinline int tally_pop(__u32 index)
{
	struct slot *slot = slot_at(index);

	if (!slot)
		return 0;

	__u64 now = tally_clock(slot), depth = slot->depth - 1;

	if (depth >= MAX_FRAMES)
		return 0;

	__u64 start = slot->batch.records[depth].value, duration = now > start ? now - start : 0;
	struct tally *tally = (struct tally *)&slot->batch.records[MAX_FRAMES];

	slot->depth = depth;
	tally->exits++;
	if (!(slot->tag[depth] & TAG_MEASURED))
		return 0;

	__u32 bucket = bucket_of(&config.buckets, duration);
	__u64 *count = bpf_map_lookup_elem(&buckets, &bucket);

	/* The slot is ours alone. The CPU's counts are shared with whatever preempts us. */
	if (count)
		__sync_fetch_and_add(count, 1);
	tally->total += duration;
	if (!tally->count++ || duration < tally->least)
		tally->least = duration;
	if (duration > tally->most)
		tally->most = duration;
	return 0;
}
