/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Holds the batches of a root in the kernel until its verdict, so that a root which fails its test
 * costs neither room in a ring nor the agent's time.
 *
 * The batches wait in a list of blocks, which hangs on the root's slot and so follows its task. A
 * root that outgrows its list is released: the agent gets the list, the rest comes through the
 * ring, and the agent gives the verdict. Nothing here takes a lock, since it runs in NMIs too.
 */
#pragma once

#include "maps.h"

#define BLOCK_TRIES 24
#define LINK_TRIES 3

#define HOLD_LIST (HOLD_NEWEST | HOLD_COUNT | HOLD_ON)

static __always_inline __u32 *use_of_block(__u32 number)
{
	return &state.block_use[number % HOLD_BLOCKS];
}

static __always_inline struct block *block_at(__u32 number)
{
	return bpf_map_lookup_elem(&blocks, &number);
}

static long try_block(__u32 round, __u32 *found)
{
	struct cpu_state *cpu = this_cpu();
	__u32 number = cpu->next_block % HOLD_BLOCKS;

	if (__sync_val_compare_and_swap(use_of_block(number), BLOCK_FREE, BLOCK_TAKEN) ==
	    BLOCK_FREE)
		*found = number + 1;
	/* Taken blocks lie in runs, so a miss jumps far. The generator visits every number. */
	cpu->next_block = *found ? number + 1 : number * 1229 + 2731;
	return *found != 0;
}

/* Hands the agent the list whose newest block is `newest` - 1, if there is one. */
static __always_inline void publish_blocks(__u32 newest)
{
	if (!newest)
		return;
	smp_wmb();
	*use_of_block(newest - 1) = BLOCK_READY;
	__sync_fetch_and_add(&state.ready_lists, 1);
}

__noinline int hold_release(__u32 holder)
{
	struct slot *slot = slot_at(holder);

	if (!slot || !config.verdicts.holds)
		return 0;

	__u64 word = __sync_fetch_and_and(&slot->hold, ~HOLD_LIST);

	if (!(word & HOLD_ON))
		return 0;
	publish_blocks(word & HOLD_NEWEST);
	/* Only now may the agent read what follows those blocks; and not if the next root is here.
	 */
	word &= ~HOLD_LIST;
	__sync_val_compare_and_swap(&slot->hold, word, word & ~HOLD_UNSEEN);
	return 0;
}

/* The helper takes several times as long for each word, so it is for short batches only. */
static __always_inline void copy_batch(struct batch *to, const struct batch *from, __u64 used)
{
	if (used < BATCH_RECORDS / 4) {
		bpf_probe_read_kernel(
			to, offsetof(struct batch, records) + used * sizeof(struct record), from);
		return;
	}
#pragma unroll
	for (int i = 0; i < (int)(sizeof(*to) / sizeof(__u64)); i++)
		((volatile __u64 *)to)[i] = ((const __u64 *)from)[i];
}

/* Copies a slot's batch to a block. Returns false if it is to go through the ring instead. */
static __always_inline bool hold_batch(__u32 index)
{
	const struct slot *slot = slot_at(index);
	struct slot *holder = slot && config.verdicts.holds ? slot_at(slot->holder) : NULL;

	if (!holder)
		return false;

	__u64 word = holder->hold, used = slot->batch.used;
	__u32 found = 0;

	/* The last batch of a released root has its result, which a full ring must not cost. */
	if (word & HOLD_ON ? (word & HOLD_COUNT) < MOST_BLOCKS_OF_ROOT * HOLD_ONE_BLOCK :
			     !slot->depth)
		bpf_loop(BLOCK_TRIES, try_block, &found, 0);

	struct block *block = found ? block_at(found - 1) : NULL;

	barrier_var(used);
	if (!block || used > BATCH_RECORDS) {
		hold_release(slot->holder);
		return false;
	}
	copy_batch(&block->batch, &slot->batch, used);
	for (int i = 0; i < LINK_TRIES && (word & HOLD_ON); i++) {
		__u64 before = word;

		block->previous = word & HOLD_NEWEST;
		word = __sync_val_compare_and_swap(
			&holder->hold, before, ((before & ~HOLD_NEWEST) + HOLD_ONE_BLOCK) | found);
		if (word == before) {
			__sync_fetch_and_add(&holder->held_calls,
					     slot->calls - slot->batch.calls_before);
			return true;
		}
	}
	hold_release(slot->holder);
	block->previous = 0;
	publish_blocks(found);
	return true;
}

static long free_newest_block(__u32 round, __u32 *newest)
{
	__u32 number = *newest - 1;
	const struct block *block = *newest ? block_at(number) : NULL;

	if (!block)
		return 1;
	*newest = block->previous;
	smp_wmb();
	*use_of_block(number) = BLOCK_FREE;
	this_cpu()->next_block = number; /* it is still in the cache */
	return 0;
}

/* Frees the blocks of a root that is over. Returns false if it had been released. */
__noinline int hold_discard(__u32 holder)
{
	struct slot *slot = slot_at(holder);

	if (!slot || !config.verdicts.holds)
		return false;

	__u64 word = __sync_fetch_and_and(&slot->hold, ~HOLD_LIST);
	__u32 newest = word & HOLD_NEWEST;

	if (newest)
		bpf_loop(MOST_BLOCKS_OF_ROOT + CONTEXT_LEVELS, free_newest_block, &newest, 0);
	return (word & HOLD_ON) != 0;
}

/* Call it before a root's first record. The note of a dropped batch must not be discarded. */
static __always_inline void hold_begin(struct slot *slot)
{
	slot->held_calls = 0;
	slot->hold = ((slot->hold & -HOLD_ONE_ROOT) + HOLD_ONE_ROOT) |
		     (slot->batch.used ? 0 : HOLD_ON | HOLD_UNSEEN);
	smp_wmb();
}
