/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Bars a frame from matching if the recursion guard can have hidden its exit.
 *
 * Such a frame looks open, and the next call at its address could pass for it: that call's entry as
 * a later copy's repeat, and its exit with the duration of both. Guards change hands only at a task
 * switch, so it is enough to look at both ends of each time slice.
 *
 * Like lane.h, this is compiled for the unit tests too. The includer supplies blocked_exits(tag): a
 * bit for each copy of that function's exit program whose guard is taken on this CPU.
 */
#pragma once

#include "lane.h"

static __always_inline bool are_all_copies(__u32 copies)
{
	return copies == (1U << config.copies) - 1;
}

static long doubt_frame(__u32 depth, struct slot **slot)
{
	__u64 at = depth;

	barrier_var(at);
	if (at < MAX_FRAMES && are_all_copies(blocked_exits((*slot)->tag[at])))
		(*slot)->tag[at] |= TAG_DOUBTED;
	return 0;
}

/* At either end of a time slice. */
__noinline int doubt_blocked_frames(__u32 index)
{
	struct slot *slot = slot_at(index);

	if (slot)
		bpf_loop(slot->depth, doubt_frame, &slot, 0);
	return 0;
}

static long skip_doubted_frame(__u32 round, struct frame_search *search)
{
	__u64 top = search->depth - 1;

	if (top >= MAX_FRAMES || !(search->slot->tag[top] & TAG_DOUBTED))
		return 1;
	search->depth = top;
	return 0;
}

/*
 * A task that is preempted between two copies meets the first ones in one time slice and the rest
 * in the next. As it leaves, this notes which it may have passed.
 */
__noinline int note_passed_copies(__u32 index)
{
	struct slot *slot = slot_at(index);

	if (!slot)
		return 0;

	struct frame_search search = { .slot = slot, .depth = slot->depth };

	bpf_loop(MAX_FRAMES, skip_doubted_frame, &search, 0);

	__u64 top = search.depth - 1;

	barrier_var(top);
	if (top < MAX_FRAMES) {
		__u32 blocked = blocked_exits(slot->tag[top]);

		slot->passed = (struct passed_copies){ top, blocked & ~(blocked + 1) };
	}
	return 0;
}

/* As the task comes back, if `passed.copies` has any. */
__noinline int doubt_split_exit(__u32 index)
{
	struct slot *slot = slot_at(index);

	if (!slot)
		return 0;

	__u64 at = slot->passed.frame;

	barrier_var(at);
	if (at < MAX_FRAMES && are_all_copies(slot->passed.copies | blocked_exits(slot->tag[at])))
		slot->tag[at] |= TAG_DOUBTED;
	slot->passed.copies = 0;
	return 0;
}
