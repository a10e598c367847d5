/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Marks each frame whose exit programs the kernel may have skipped, so that no exit matches it.
 *
 * Such a frame stays open after its call is over. The next call at that stack address could pass
 * for it, and its exit would then get the duration of both.
 *
 * The kernel skips a program while prog->active is set on this CPU: ca06f55b9002 ("bpf: Add
 * per-program recursion prevention mechanism"). A preempted task leaves it set. That changes only
 * at a task switch, so we read it at both ends of each time slice.
 */
#pragma once

#include "slot.h"

/* Bit N is set if copy N of this function's exit program would be skipped on this CPU now. */
__noinline int blocked_exits(__u32 tag)
{
	__u32 function = tag >> TAG_FUNCTION_SHIFT, blocked = 0;
	const struct exit_guards *guards = bpf_map_lookup_elem(&exit_guards, &function);
	__u64 offset = this_cpu_address(0);

	if (!guards || (tag & TAG_KPROBE))
		return 0;
	for (__u32 copy = 0; copy < config.copies && copy < MAX_COPIES; copy++) {
		int active;

		bpf_probe_read_kernel(&active, sizeof(active),
				      (void *)(guards->copy[copy] + offset));
		if (active)
			blocked |= 1 << copy;
	}
	return blocked;
}

static __always_inline bool are_all_copies(__u32 copies)
{
	return copies == (1U << config.copies) - 1;
}

static long mark_if_blocked(__u32 depth, struct slot **slot)
{
	__u64 at = depth;

	barrier_var(at);
	if (at < MAX_FRAMES && are_all_copies(blocked_exits((*slot)->tag[at])))
		(*slot)->tag[at] |= TAG_EXIT_UNSURE;
	return 0;
}

/* At either end of a time slice. */
__noinline int mark_blocked_frames(__u32 index)
{
	struct slot *slot = slot_at(index);

	if (slot)
		bpf_loop(slot->depth, mark_if_blocked, &slot, 0);
	return 0;
}

static long skip_marked_frame(__u32 round, struct frame_search *search)
{
	__u64 top = search->depth - 1;

	if (top >= MAX_FRAMES || !(search->slot->tag[top] & TAG_EXIT_UNSURE))
		return 1;
	search->depth = top;
	return 0;
}

/*
 * A task may be preempted between two copies of an exit program, find the first ones blocked before
 * that and the rest after. As it leaves the CPU, this notes the leading copies that are blocked.
 */
__noinline int note_passed_copies(__u32 index)
{
	struct slot *slot = slot_at(index);

	if (!slot)
		return 0;

	struct frame_search search = { .slot = slot, .depth = slot->depth };

	bpf_loop(MAX_FRAMES, skip_marked_frame, &search, 0);

	__u64 top = search.depth - 1;

	barrier_var(top);
	if (top < MAX_FRAMES) {
		__u32 blocked = blocked_exits(slot->tag[top]);

		slot->passed = (struct passed_copies){ top, blocked & ~(blocked + 1) };
	}
	return 0;
}

/* As the task comes back: marks that frame if the remaining copies are blocked now. */
__noinline int mark_split_exit(__u32 index)
{
	struct slot *slot = slot_at(index);

	if (!slot)
		return 0;

	__u64 at = slot->passed.frame;

	barrier_var(at);
	if (at < MAX_FRAMES && are_all_copies(slot->passed.copies | blocked_exits(slot->tag[at])))
		slot->tag[at] |= TAG_EXIT_UNSURE;
	slot->passed.copies = 0;
	return 0;
}
