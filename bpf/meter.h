/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Counts and times calls by function and cgroup, whether or not they are recorded too. */
#pragma once

#include "tally.h"

#define MAX_ERRNO 4095

static const struct meter zero_meter;

/* Call it just before the frame is pushed. */
__noinline int meter_start(__u32 index)
{
	struct meter_lane *lane = bpf_map_lookup_elem(&meter_lanes, &index);
	struct slot *slot = slot_at(index);

	if (!slot || !lane)
		return 0;

	__u64 depth = slot->depth;
	__u32 missing = slot->calls - lane->settled - depth;

	if (missing) {
		lane->settled += missing;
		__sync_fetch_and_add(&state.unmetered, missing);
	}
	if (depth < MAX_FRAMES)
		lane->start[depth] = tally_clock(slot);
	return 0;
}

static __always_inline struct meter *meter_of(struct meter_key *key)
{
	struct meter *meter = bpf_map_lookup_elem(&meters, key);

	if (meter)
		return meter;
	bpf_map_update_elem(&meters, key, &zero_meter, BPF_NOEXIST);
	meter = bpf_map_lookup_elem(&meters, key);
	if (meter)
		return meter;
	/* The map is full, or its bucket is locked by what we interrupt. The agent made these. */
	key->cgroup = OVERFLOW_CGROUP;
	return bpf_map_lookup_elem(&meters, key);
}

static __always_inline bool is_error(__u32 function, __u64 retval)
{
	const __u64 *mask = bpf_map_lookup_elem(&result_masks, &function);

	return mask && *mask && (retval & *mask) > *mask / 2 && (-retval & *mask) <= MAX_ERRNO;
}

/* Call it just before the frame is popped. */
__noinline int meter_stop(__u32 index, __u64 retval)
{
	const struct bucket_layout layout = METER_LAYOUT;
	struct meter_lane *lane = bpf_map_lookup_elem(&meter_lanes, &index);
	struct slot *slot = slot_at(index);

	if (!slot || !lane)
		return 0;

	__u64 now = tally_clock(slot), top = slot->depth - 1;

	if (top >= MAX_FRAMES)
		return 0;

	__u64 duration = now > lane->start[top] ? now - lane->start[top] : 0;
	struct meter_key key = { slot->batch.cgroup, slot->tag[top] >> TAG_FUNCTION_SHIFT };
	struct meter *meter = meter_of(&key);
	__u64 bucket = bucket_of(&layout, duration);

	barrier_var(bucket);
	if (!meter || bucket >= METER_BUCKETS)
		return 0;
	lane->settled++;
	__sync_fetch_and_add(&meter->buckets[bucket], 1);
	__sync_fetch_and_add(&meter->total, duration);
	if (is_error(key.function, retval))
		__sync_fetch_and_add(&meter->errors, 1);
	return 0;
}
