/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The common cases of lane.h in as few instructions as they take: a task's own lane, no options,
 * nothing lost and room in the batch. Each function changes nothing unless it can finish the job.
 *
 * The verifier removes the branches of options that are off, but not the loads that test them, nor
 * the spills that their registers force. That is why this is not left to it.
 */
#pragma once

#include "lane.h"

/* An entry's record, and room for an exit after it. */
#define FAST_ENTRY_LIMIT (BATCH_RECORDS - 1 - EXIT_ROOM)

enum fast_verdict {
	FAST_RECORD, /* go on to lane_fast_push() or lane_fast_pop() */
	FAST_IGNORE,
	FAST_UNUSUAL, /* leave it to lane.h */
};

/*
 * Whether an earlier copy of the program with this STAMP() has just run for the same event.
 *
 * Guards change hands only at a task switch. Until the next one, a copy that has run once will run
 * for each event, so the later ones can leave on its word. An interrupt can find that copy's guard
 * taken, but it has another `place` on the stack.
 */
static __always_inline bool is_repeat(struct handled *last, __u32 place, __u32 stamp)
{
	__u32 copy = stamp & TAG_COPY_MASK;

	if (copy && last->place == place && stamp - last->stamp - 1 < copy)
		return true;
	*last = (struct handled){ place, stamp };
	return false;
}

/* Within a task's stack, addresses compare as plain numbers. */
static __always_inline enum fast_verdict lane_fast_entry(struct slot *slot, __u32 addr, __u32 tag)
{
	__u64 top = slot->depth - 1;

	if (top < MAX_FRAMES)
		return addr < slot->addr[top] ? FAST_RECORD : FAST_UNUSUAL;
	if (tag & TAG_ROOT)
		return FAST_RECORD;
	slot->rootless++;
	return FAST_IGNORE;
}

/* Returns false if the stack or the batch is full. */
static __always_inline bool lane_fast_push(struct slot *slot, __u32 addr, __u32 tag, __u32 head,
					   __u32 site)
{
	__u64 used = slot->batch.used, depth = slot->depth;

	if (used > FAST_ENTRY_LIMIT || depth >= MAX_FRAMES)
		return false;

	struct record *record = &slot->batch.records[used];

	slot->addr[depth] = addr;
	slot->tag[depth] = tag;
	record->aux = site;
	record->head = head;
	record->value = bpf_ktime_get_ns();
	ordered();
	slot->depth_and_calls += 1 | 1ULL << 32;
	slot->batch.used++;
	return true;
}

static __always_inline enum fast_verdict lane_fast_exit(const struct slot *slot, __u32 addr,
							__u32 tag)
{
	__u64 top = slot->depth - 1;

	if (top >= MAX_FRAMES)
		return (tag & (TAG_COPY_MASK | TAG_ROOT)) == TAG_ROOT ? FAST_UNUSUAL : FAST_IGNORE;
	if (addr == slot->addr[top] && is_same_function(tag, slot->tag[top]))
		return FAST_RECORD;
	return addr < slot->addr[top] && (tag & TAG_COPY_MASK) ? FAST_IGNORE : FAST_UNUSUAL;
}

/* Returns false if the batch is full. */
static __always_inline bool lane_fast_pop(struct slot *slot, __u32 head)
{
	__u64 used = slot->batch.used;

	if (used >= BATCH_RECORDS - EXIT_ROOM)
		return false;

	struct record *record = &slot->batch.records[used];

	lane_pop_to(slot, slot->depth - 1);
	record->head = head;
	record->value = bpf_ktime_get_ns();
	ordered();
	slot->batch.used++;
	return true;
}

/*
 * Sending a batch is the longest that a program holds its guard. The first copy does it early, so
 * that the others, which are all that is left while it is preempted, seldom have to.
 */
static __always_inline void lane_fast_send_early(struct slot *slot, __u32 stamp)
{
	if (stamp && !(stamp & TAG_COPY_MASK) && slot->batch.used >= BATCH_RECORDS - 16)
		lane_flush(slot->batch.slot);
}
