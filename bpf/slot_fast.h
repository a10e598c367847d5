/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The common case of slot.h in as few instructions as it takes: a task's own call, no options,
 * nothing lost and room in the batch. Each function changes nothing unless it can finish the job.
 *
 * The verifier removes the branches of options that are off, but not the loads that test them, nor
 * the spills that their registers force. Those were half of a call's cost.
 */
#pragma once

#include "slot.h"

/* An entry's record, and room for an exit after it. */
#define FAST_ENTRY_LIMIT (BATCH_RECORDS - 1 - EXIT_ROOM)

enum fast_verdict {
	FAST_RECORD, /* go on to slot_fast_push() or slot_fast_pop() */
	FAST_IGNORE,
	FAST_UNUSUAL, /* leave it to slot.h */
};

/*
 * The kernel skips a program that is already running on this CPU (prog->active), as it is while a
 * task lies preempted in it. We attach several copies so that one of them runs. This says whether
 * an earlier copy has just run for the same entry or exit.
 *
 * Which copies are skipped changes only at a task switch, and that clears `last`. So an earlier
 * copy that ran last time has run this time too. In an interrupt it may not have, but an interrupt
 * has another `place` on the stack.
 */
static __always_inline bool is_repeat(struct last_run *last, __u32 place, __u32 program_id)
{
	__u32 copy = program_id & TAG_COPY_MASK;

	if (copy && last->place == place && program_id - last->program_id - 1 < copy)
		return true;
	*last = (struct last_run){ place, program_id };
	return false;
}

/* Within a task's stack, addresses compare as plain numbers. */
static __always_inline enum fast_verdict slot_fast_entry(struct slot *slot, __u32 addr, __u32 tag)
{
	__u64 top = slot->depth - 1;

	if (tag & TAG_JUDGED)
		return FAST_UNUSUAL;
	if (top < MAX_FRAMES)
		return addr < slot->addr[top] ? FAST_RECORD : FAST_UNUSUAL;
	if (filter_judge(NULL, tag, 0, false) != CALL_DROPPED)
		return FAST_RECORD;
	slot->rootless++;
	return FAST_IGNORE;
}

/* Returns false if the stack or the batch is full. */
static __always_inline bool slot_fast_push(struct slot *slot, __u32 addr, __u32 tag, __u32 head,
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
	smp_wmb();
	slot->depth_and_calls += 1 | 1ULL << 32;
	slot->batch.used++;
	return true;
}

static __always_inline enum fast_verdict slot_fast_exit(const struct slot *slot, __u32 addr,
							__u32 tag)
{
	__u64 top = slot->depth - 1;

	if (tag & TAG_JUDGED)
		return FAST_UNUSUAL;
	if (top >= MAX_FRAMES)
		return (tag & (TAG_COPY_MASK | ROLE_ROOT)) == ROLE_ROOT ? FAST_UNUSUAL :
									  FAST_IGNORE;
	if (addr == slot->addr[top] && is_same_function(tag, slot->tag[top]))
		return FAST_RECORD;
	return addr < slot->addr[top] && (tag & TAG_COPY_MASK) ? FAST_IGNORE : FAST_UNUSUAL;
}

/* Returns false if the batch is full. */
static __always_inline bool slot_fast_pop(struct slot *slot, __u32 head)
{
	__u64 used = slot->batch.used;

	if (used >= BATCH_RECORDS - EXIT_ROOM)
		return false;

	struct record *record = &slot->batch.records[used];

	slot_pop_to(slot, slot->depth - 1);
	record->head = head;
	record->value = bpf_ktime_get_ns();
	smp_wmb();
	slot->batch.used++;
	return true;
}

/*
 * A copy is most likely to be preempted while it sends a batch. So the first copy sends it a little
 * early, and the later ones, which stand in for the first while it is preempted, seldom have to.
 */
static __always_inline void slot_fast_send_early(struct slot *slot, __u32 program_id)
{
	if (program_id && !(program_id & TAG_COPY_MASK) && slot->batch.used >= BATCH_RECORDS - 16)
		slot_flush(slot->batch.slot);
}
