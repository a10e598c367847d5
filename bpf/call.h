/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Records an entry or an exit at any context level, under any options. */
#pragma once

#include "call_stats.h"
#include "cgroup.h"
#include "histogram.h"
#include "skips.h"

/*
 * A function that is tail-called has the same stack pointer as its parent. To tell their frames
 * apart, a kprobe gives it the parent's address less 1; no real frame lies within that word.
 */
#define MAX_TAIL_CALLS 8

/*
 * The agent's own calls would feed the trace with itself. The interrupts that land on it are the
 * host's, like any others.
 */
static __always_inline bool is_agents_call(const struct slot *slot, __u32 tag)
{
	return !config.targeted && bpf_get_current_pid_tgid() >> 32 == config.agent_pid &&
	       !(tag & TAG_RUNS_SOFTIRQS) && !in_interrupt(slot);
}

/* Whether the filters keep a call at the top of the held slot. */
static __always_inline bool is_wanted(const struct hold *hold, __u32 tag)
{
	__u32 depth = hold->outer_depth + hold->slot->depth;
	bool in_irq = options.filter.no_irqs == NO_SOFTIRQS_EITHER ?
			      in_interrupt(hold->slot) :
			      options.filter.no_irqs && (shared_preempt_count() &
							 (config.hardirq_mask | config.nmi_mask));
	enum call_verdict verdict = filter_judge(&options.filter, tag, depth, in_irq);

	if (verdict == CALL_KEPT && options.cgroups && !hold->slot->depth)
		cgroup_admit(hold->index, false);
	if (verdict != CALL_BEGINS_GRAPH)
		return verdict == CALL_KEPT;
	return !is_agents_call(hold->slot, tag) && !hold->cpu->excluded &&
	       (!options.filter.comm_count || comm_is_chosen(hold->index)) &&
	       (!options.cgroups || cgroup_admit(hold->index, true));
}

static __always_inline bool is_kprobe_tail_call(void *ctx, const struct slot *slot, __u64 frame,
						__u32 *addr)
{
	__u64 top = slot->depth - 1;

	if (top >= MAX_FRAMES || !(slot->tag[top] & TAG_KPROBE) ||
	    *addr - slot->addr[top] >= MAX_TAIL_CALLS - 1)
		return false;
	/* Without a session, that frame's return may have found no room to be hooked. */
	if (config.return_hook) {
		__u64 site = kprobe_call_site(ctx, frame, config.direct_loads);

		if (site != config.return_hook && site != config.graph_hook)
			return false;
	}
	*addr = slot->addr[top] - 1;
	return true;
}

/*
 * Without a session, an exit knows only its stack pointer, which a chain of tail calls shares.
 * Returns the address that its entry was given or, if that was not recorded, one beneath the chain.
 */
__noinline int find_in_tail_calls(__u32 index, __u32 addr, __u32 tag)
{
	const struct slot *slot = slot_at(index);

	if (!slot)
		return 0;
	if ((tag & ROLE_HIDDEN) && addr - (slot->hidden - 1) < MAX_TAIL_CALLS)
		return (int)(slot->hidden - 1);
	if (slot->hidden)
		return (int)(addr - MAX_TAIL_CALLS);
	slot_unwind(index, addr - MAX_TAIL_CALLS);
	for (__u32 back = 1; back <= MAX_TAIL_CALLS; back++) {
		__u64 at = slot->depth - back;

		barrier_var(at);
		if (at < MAX_FRAMES && addr - slot->addr[at] < MAX_TAIL_CALLS &&
		    is_same_function(tag, slot->tag[at]))
			return (int)slot->addr[at];
	}
	return (int)(addr - MAX_TAIL_CALLS);
}

/*
 * A tail call from a traced parent returns into the parent's trampoline, so this is asked of every
 * site outside the kernel image. Modules lie there too; the agent tells them apart.
 */
static __always_inline bool may_be_tail_call(void *ctx, bool kprobe, const struct slot *slot,
					     __u64 frame)
{
	__u32 outer = kprobe ? kprobe_outer_frame(ctx) :
			       trampoline_outer_frame(frame, config.direct_loads);
	__u64 top = slot->depth - 1;

	return top < MAX_FRAMES && outer == slot->addr[top];
}

/* The return address, counted from _stext. */
static __always_inline __u64 call_site(void *ctx, bool kprobe, __u64 frame)
{
	return (kprobe ? kprobe_call_site(ctx, frame, config.direct_loads) :
			 trampoline_call_site(ctx, frame, config.direct_loads)) -
	       config.text_start;
}

/* Evaluates the expressions of a call at its entry. Returns false if --where rejects it. */
static __always_inline bool admit(void *ctx, bool kprobe, const struct hold *hold, __u64 frame,
				  __u32 tag, bool outermost)
{
	bool passed;

	if (config.verdicts.evaluates) {
		struct machine *machine = bpf_map_lookup_elem(&machines, &hold->index);
		const struct function_facts *facts = facts_of(tag);

		if (!machine || !facts)
			return false;
		begin_fetching(hold->slot, frame, shared_preempt_count());
		read_args(ctx, kprobe, machine->inputs, facts->fetch);
	}
	passed = judge_entry(hold->index, tag, outermost);
	end_fetching(hold->slot);
	return passed;
}

/* Returns whether the slot now waits for the exit at `*addr`. */
static __always_inline bool record_entry(void *ctx, bool kprobe, const struct hold *hold,
					 __u64 frame, __u32 *addr, __u64 cookie)
{
	struct slot *slot = hold->slot;
	__u32 tag = cookie;
	bool tail = kprobe && is_kprobe_tail_call(ctx, slot, frame, addr);

	if (kprobe && options.hiding && slot->hidden == *addr + 1)
		return false; /* a tail call from the hidden function */
	if (enters_beneath_rejected(hold, kprobe, *addr, tag) ||
	    !slot_is_new_call(slot, hold->index, *addr, tag))
		return false;
	if (options.hiding && (tag & ROLE_HIDDEN)) {
		slot_hide(slot, *addr);
		return true;
	}
	if (!is_wanted(hold, tag)) {
		slot->rootless += !(tag & ROLE_ROOT) && !hold->outer_depth && !slot->depth;
		return false;
	}

	bool outermost = hold->outer_depth + slot->depth == 0;
	bool judged = config.verdicts.any && (tag & TAG_JUDGED);

	if (config.verdicts.groups)
		inherit_group(hold->index);
	if (judged && !admit(ctx, kprobe, hold, frame, tag, outermost)) {
		if (!config.verdicts.each_call)
			reject_root(hold, kprobe ? frame : address_of(ctx), *addr, tag);
		return !config.verdicts.each_call;
	}
	if (!slot_make_room(slot, hold->index, tag))
		return false;
	if (kprobe && outermost)
		note_graph_edge(false);
	if (config.copies > 1 && (tag & TAG_COPY_MASK))
		__sync_fetch_and_add(&hold->cpu->rescued, 1);
	if (options.call_stats)
		stats_start(hold->index);
	if (options.no_records) {
		if (options.buckets.count)
			histogram_start(slot, cookie >> 32);
		if (judged)
			note_start(hold->index, slot->depth, read_clock(slot));
		slot_open_frame(slot, *addr, tag);
		return true;
	}

	__u32 count = preempt_count();
	__u32 head = record_head(tag, RECORD_ENTRY) | state_digest(count), details = 0;
	__u64 site = call_site(ctx, kprobe, frame);

	if (site >= config.text_size) {
		tail |= may_be_tail_call(ctx, kprobe, slot, frame);
		details =
			put_site(slot, slot->batch.used + time_records(), site + config.text_start);
		site = SITE_FOLLOWS;
	}
	if (tail)
		head |= record_head(0, RECORD_TAIL_ENTRY);
	begin_fetching(slot, frame, count);
	details += put_values(ctx, kprobe, slot, hold->index,
			      slot->batch.used + time_records() + details, cookie >> 32, outermost);
	end_fetching(slot);

	struct instant now = slot_push(slot, *addr, tag, head, site, details);

	if (judged)
		note_start(hold->index, slot->depth - 1, now);
	return true;
}

/* What identifies a call at its exit. A kprobe session keeps it in its cookie. */
static __always_inline __u64 make_call_id(__u32 addr, __u32 tag)
{
	return (__u64)addr << 32 | tag;
}

/* Returns whether the exit is wanted, and if so sets `*call_id`. */
static __always_inline bool enter(void *ctx, bool kprobe, struct cpu_state *cpu, __u64 frame,
				  __u64 *call_id)
{
	struct hold hold;
	enum hold_result result = level_hold(&hold, cpu, frame);

	if (result == NOT_TRACED)
		return false;

	__u64 cookie = bpf_get_attach_cookie(ctx);

	if (result == NO_SLOT_LEFT) {
		if (!(cookie & (TAG_COPY_MASK | ROLE_HIDDEN)))
			__sync_fetch_and_add(&cpu->no_slot, 1);
		return false;
	}

	__u32 addr = frame;
	bool open = record_entry(ctx, kprobe, &hold, frame, &addr, cookie);

	level_release(&hold);
	*call_id = make_call_id(addr, cookie);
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

static __always_inline void record_exit(void *ctx, bool kprobe, const struct hold *hold,
					__u64 frame, __u32 addr, __u32 tag)
{
	struct slot *slot = hold->slot;
	enum exit_match match = slot_match_exit(slot, hold->index, addr, tag);

	if (match != EXIT_MATCHED) {
		/*
		 * Only the copy that runs first knows that no other has closed the call. Nor can we
		 * tell whether --where would have kept a call whose entry we did not see.
		 */
		if (match == EXIT_UNMATCHED && !(tag & TAG_COPY_MASK) && slot->depth < MAX_FRAMES &&
		    !(config.verdicts.at_entry &&
		      (config.verdicts.each_call || !(hold->outer_depth + slot->depth))) &&
		    is_wanted(hold, tag))
			slot_note(hold->index, record_head(tag, RECORD_STRAY_EXIT), 0);
		return;
	}

	bool outermost = hold->outer_depth + slot->depth == 1;
	bool judged = config.verdicts.any && (tag & TAG_JUDGED), passed = true;
	__u64 retval = options.retval || judged ? return_value(ctx, kprobe) : 0;
	struct instant now;

	if (kprobe && outermost)
		note_graph_edge(true);
	if (judged && config.verdicts.evaluates) {
		begin_fetching(slot, frame, shared_preempt_count());
		prepare_exit(hold->index, tag, retval);
	}
	if (options.no_records) {
		now = read_clock(slot);
		slot_pop_to(slot, slot->depth - 1);
	} else {
		__u32 head = record_head(tag, RECORD_EXIT);

		if (options.exit_state)
			head |= state_digest(
				less_share(raw_preempt_count(), loaded(LOADED_EXIT_SHARE)));
		now = slot_pop(slot, hold->index, head, retval);
	}
	if (judged) {
		passed = judge_exit(hold->index, tag, outermost, task_clock(now));
		end_fetching(slot);
		if (config.verdicts.holds)
			judge_root(hold->index, tag, outermost, retval, now.time);
	}
	if (options.call_stats)
		stats_stop(hold->index, retval, task_clock(now), passed);
	if (options.buckets.count)
		histogram_stop(hold->index, task_clock(now), passed);
}

static __always_inline void leave(void *ctx, bool kprobe, struct cpu_state *cpu, __u64 frame,
				  __u64 call_id)
{
	struct hold hold;

	if (level_hold(&hold, cpu, frame) == HELD) {
		__u32 addr = call_id >> 32;

		if (!returns_within_rejected(&hold, addr)) {
			if (kprobe && config.return_hook)
				addr = find_in_tail_calls(hold.index, addr, call_id);
			record_exit(ctx, kprobe, &hold, frame, addr, call_id);
		}
		level_release(&hold);
	}
}
