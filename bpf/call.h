/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Records an entry or an exit in any lane, under any options. */
#pragma once

#include "cgroup.h"
#include "context.h"
#include "meter.h"
#include "values.h"

/* Tail calls between kprobes share a frame, so each takes the next address in the word below. */
#define MAX_TAIL_CALLS 8

static __always_inline bool is_muted_irq(__u32 count)
{
	return config.no_irqs && (count & (config.hardirq_mask | config.nmi_mask));
}

/* Whether the filters keep a call at the top of the held lane. */
static __always_inline bool is_wanted(const struct hold *hold, __u32 tag)
{
	__u32 depth = hold->outer_depth + hold->slot->depth;

	if (depth && config.cgroups && !hold->slot->depth)
		cgroup_admit(hold->index, false);
	if (depth)
		return !config.max_depth || depth < config.max_depth;
	if (!(tag & TAG_ROOT))
		return false;
	return !hold->cpu->excluded && (!config.comm_count || comm_is_chosen(hold->index)) &&
	       (!config.cgroups || cgroup_admit(hold->index, true));
}

static __always_inline bool is_kprobe_tail_call(const struct slot *slot, __u32 *addr)
{
	__u64 top = slot->depth - 1;

	if (top >= MAX_FRAMES || !(slot->tag[top] & TAG_KPROBE) ||
	    *addr - slot->addr[top] >= MAX_TAIL_CALLS - 1)
		return false;
	*addr = slot->addr[top] - 1;
	return true;
}

/*
 * A tail call from a traced parent returns into the parent's trampoline. Modules lie outside the
 * kernel image too; the agent tells them apart.
 */
static __always_inline bool may_be_tail_call(void *ctx, bool kprobe, const struct slot *slot,
					     __u64 frame, __u32 site)
{
	if (site < config.text_end)
		return false;

	__u32 outer = kprobe ? kprobe_outer_frame(ctx) :
			       trampoline_outer_frame(frame, config.direct_loads);
	__u64 top = slot->depth - 1;

	return top < MAX_FRAMES && outer == slot->addr[top];
}

static __always_inline __u32 call_site(void *ctx, bool kprobe, __u64 frame)
{
	return kprobe ? read_word(frame, config.direct_loads) :
			trampoline_call_site(ctx, frame, config.direct_loads);
}

/* Returns whether the lane now waits for the exit at `*addr`. */
static __always_inline bool record_entry(void *ctx, bool kprobe, const struct hold *hold,
					 __u64 frame, __u32 *addr, __u64 cookie)
{
	struct slot *slot = hold->slot;
	__u32 tag = cookie;
	bool tail = kprobe && is_kprobe_tail_call(slot, addr);

	if (kprobe && config.hiding && slot->hidden == *addr + 1)
		return false; /* a tail call from the hidden function */
	if (!lane_is_new_call(slot, hold->index, *addr, tag))
		return false;
	if (config.hiding && (tag & TAG_HIDE)) {
		lane_hide(slot, *addr);
		return true;
	}
	if (!is_wanted(hold, tag)) {
		slot->rootless += !(tag & TAG_ROOT) && !hold->outer_depth && !slot->depth;
		return false;
	}

	/* A kprobe handler runs with preemption disabled once more than its function. */
	__u32 count = preempt_count() - kprobe;

	if (is_muted_irq(count) || !lane_make_room(slot, hold->index, tag))
		return false;

	if (config.copies > 1 && (tag & TAG_COPY_MASK))
		__sync_fetch_and_add(&hold->cpu->rescued, 1);
	if (config.metering)
		meter_start(hold->index);
	if (config.buckets.count) {
		tally_push(slot, *addr, tag);
		return true;
	}

	__u32 head = record_head(tag, RECORD_ENTRY) | state_digest(count);
	__u32 site = call_site(ctx, kprobe, frame);

	if (tail || may_be_tail_call(ctx, kprobe, slot, frame, site))
		head |= record_head(0, RECORD_TAIL_ENTRY);

	if (values_make_calls()) {
		slot->fetch_count = (count + kprobe) & PREEMPT_COUNT_BITS;
		slot->fetch_addr = frame;
	}

	__u32 values = put_values(ctx, kprobe, slot, hold->index, cookie >> 32,
				  hold->outer_depth + slot->depth == 0);

	if (values_make_calls())
		slot->fetch_addr = 0;
	lane_push(slot, *addr, tag, head, site, values);
	return true;
}

/* What identifies a call at its exit. A kprobe carries it over from the entry. */
static __always_inline __u64 make_memo(__u32 addr, __u32 tag)
{
	return (__u64)addr << 32 | tag;
}

/* Returns whether the exit is wanted, and if so sets `*memo`. */
static __always_inline bool enter(void *ctx, bool kprobe, struct cpu_state *cpu, __u64 frame,
				  __u64 *memo)
{
	struct hold hold;
	enum hold_result result = lane_hold(&hold, cpu, frame, kprobe);

	if (result == NOT_TRACED)
		return false;

	__u64 cookie = bpf_get_attach_cookie(ctx);

	if (result == NO_SLOT_LEFT) {
		if (!(cookie & (TAG_COPY_MASK | TAG_HIDE)))
			__sync_fetch_and_add(&cpu->no_slot, 1);
		return false;
	}

	__u32 addr = frame;
	bool open = record_entry(ctx, kprobe, &hold, frame, &addr, cookie);

	lane_release(&hold);
	*memo = make_memo(addr, cookie);
	return open;
}

static __always_inline __u64 return_value(void *ctx, bool kprobe)
{
	__u64 value = 0;

	if (kprobe)
		return kprobe_retval(ctx);
	bpf_get_func_ret(ctx, &value);
	return value;
}

static __always_inline void record_exit(void *ctx, bool kprobe, const struct hold *hold, __u32 addr,
					__u32 tag)
{
	struct slot *slot = hold->slot;
	enum exit_match match = lane_match_exit(slot, hold->index, addr, tag);

	if (match == EXIT_MATCHED && config.metering)
		meter_stop(hold->index, return_value(ctx, kprobe));
	if (match == EXIT_MATCHED && config.buckets.count && config.metering) {
		lane_pop_to(slot, slot->depth - 1);
	} else if (match == EXIT_MATCHED && config.buckets.count) {
		tally_pop(hold->index);
	} else if (match == EXIT_MATCHED) {
		__u32 head = record_head(tag, RECORD_EXIT);

		if (config.exit_state)
			head |= state_digest(preempt_count() - kprobe);
		lane_pop(slot, hold->index, head, config.retval ? return_value(ctx, kprobe) : 0);
	} else if (match == EXIT_UNMATCHED && !(tag & TAG_COPY_MASK) && slot->depth < MAX_FRAMES &&
		   is_wanted(hold, tag) && !is_muted_irq(preempt_count())) {
		/* Only the copy that runs first knows that no other has closed the call. */
		lane_note(hold->index, record_head(tag, RECORD_ORPHAN), 0);
	}
}

static __always_inline void leave(void *ctx, bool kprobe, struct cpu_state *cpu, __u64 frame,
				  __u64 memo)
{
	struct hold hold;

	if (lane_hold(&hold, cpu, frame, kprobe) == HELD) {
		record_exit(ctx, kprobe, &hold, memo >> 32, memo);
		lane_release(&hold);
	}
}
