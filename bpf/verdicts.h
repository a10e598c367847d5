/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Decides which calls --where, --errors and --slower-than keep, and by which value they count.
 *
 * A verdict at an entry is final. One at an exit only spares the agent what is sure to fail, as
 * the agent tests again whatever it is sent.
 */
#pragma once

#include "context.h"
#include "expressions.h"

static __always_inline struct function_facts *facts_of(__u32 tag)
{
	__u32 function = tag >> TAG_FUNCTION_SHIFT;

	return bpf_map_lookup_elem(&function_facts, &function);
}

static __always_inline __u32 error_of(__u32 tag, __u64 retval)
{
	const struct function_facts *facts = facts_of(tag);

	return facts ? errno_in(retval, facts->result_mask) : 0;
}

static __always_inline struct judged_call *judged_call_at(__u32 index, __u32 depth)
{
	__u32 place = index * config.verdicts.judged_depth + depth;

	return depth < config.verdicts.judged_depth ? bpf_map_lookup_elem(&judged_calls, &place) :
						      NULL;
}

static __always_inline void mute(struct cpu_state *cpu, __u32 room)
{
	cpu->muted = room;
	cpu->watched = room ? WATCH_MUTED : WATCH_ALL;
}

/*
 * A rejected root gets no frame. In a task, the programs of the calls beneath `place` then return
 * almost as early as those of a task that is not traced.
 */
static __always_inline void reject_root(const struct hold *hold, __u64 place, __u32 addr, __u32 tag)
{
	struct slot *slot = hold->slot;

	slot->rejected = addr + 1;
	slot->rejected_tag = tag;
	if (hold->level || !hold->cpu->stack)
		return;
	slot->muted = place - hold->cpu->stack;
	barrier();
	mute(hold->cpu, slot->muted);
}

/* Whether `addr` lies beneath a rejected root. Any other address shows that the root is over. */
static __always_inline bool is_beneath_rejected(const struct hold *hold, __u32 addr)
{
	struct slot *slot = hold->slot;

	if (is_beneath(addr, slot->rejected - 1))
		return true;
	slot->rejected = slot->muted = 0;
	barrier();
	if (!hold->level)
		mute(hold->cpu, 0);
	return false;
}

static __always_inline bool enters_beneath_rejected(const struct hold *hold, bool kprobe,
						    __u32 addr, __u32 tag)
{
	const struct slot *slot = hold->slot;

	if (!config.verdicts.at_entry || !slot->rejected)
		return false;
	/* A tail call from the root, or a later copy of the root's own program. */
	if (slot->rejected == addr + 1 &&
	    (is_same_function(tag, slot->rejected_tag) ? tag > slot->rejected_tag : kprobe))
		return true;
	return is_beneath_rejected(hold, addr);
}

/* The root's own exit counts as within. */
static __always_inline bool returns_within_rejected(const struct hold *hold, __u32 addr)
{
	if (!config.verdicts.at_entry || !hold->slot->rejected)
		return false;
	is_beneath_rejected(hold, addr);
	return true;
}

static __always_inline void count_failed_reads(struct machine *machine)
{
	if (machine->failed_reads)
		__sync_fetch_and_add(&this_cpu()->failed_reads, machine->failed_reads);
	machine->failed_reads = 0;
}

/* Evaluates one part of --where. */
__noinline int passes(__u32 index, __u32 start)
{
	struct machine *machine = machine_of(index);

	if (!machine || !start)
		return true;
	run_program(index, start);
	count_failed_reads(machine);
	if (!machine->stack[0])
		__sync_fetch_and_add(&this_cpu()->rejected, 1);
	return machine->stack[0] != 0;
}

/* The value of --by for the call at `depth`. Deep calls have that of the deepest with a place. */
static __always_inline struct group_key group_of(__u32 index, __u32 depth)
{
	const struct judged_call *call =
		config.verdicts.groups ?
			judged_call_at(index, depth < JUDGED_DEPTH ? depth : JUDGED_DEPTH - 1) :
			NULL;

	return call ? call->group : (struct group_key){};
}

/* A call that has no value of its own counts under its caller's. */
__noinline int inherit_group(__u32 index)
{
	const struct slot *slot = slot_at(index);
	struct judged_call *call = slot ? judged_call_at(index, slot->depth) : NULL;

	if (!call)
		return 0;
	if (slot->depth)
		call->group = group_of(index, slot->depth - 1);
	else
		call->group =
			slot->holder != index ? group_of(slot->holder, 0) : (struct group_key){};
	return 0;
}

__noinline int set_group(__u32 index, __u32 set, __u32 at_exit, __u32 is_root)
{
	const struct call_programs *programs = bpf_map_lookup_elem(&program_sets, &set);
	struct machine *machine = machine_of(index);
	const struct slot *slot = slot_at(index);
	struct judged_call *call = slot ? judged_call_at(index, slot->depth) : NULL;

	if (!config.verdicts.groups || !programs || !machine || !call || !programs->by.start ||
	    programs->by.at_exit != at_exit || (programs->by_only_as_root && !is_root))
		return 0;
	call->group = read_group(index, machine, &programs->by);
	count_failed_reads(machine);
	return 0;
}

__noinline int save_for_exit(__u32 index, __u32 set)
{
	const struct call_programs *programs = bpf_map_lookup_elem(&program_sets, &set);
	struct machine *machine = machine_of(index);
	const struct slot *slot = slot_at(index);
	struct judged_call *call = slot ? judged_call_at(index, slot->depth) : NULL;

	if (!programs || !machine || !call)
		return 0;
	call->missing = 0;
	for (__u32 i = 0; i < MAX_SAVED && programs->saves[i]; i++) {
		call->missing |= (__u64)(~run_program(index, programs->saves[i]) & 1) << i;
		call->saved[i] = machine->stack[0];
	}
	count_failed_reads(machine);
	return 0;
}

/* The caller has put the arguments in the machine. Returns false if --where rejects the call. */
__noinline int judge_entry(__u32 index, __u32 tag, __u32 outermost)
{
	const struct function_facts *facts = config.verdicts.any ? facts_of(tag) : NULL;
	struct slot *slot = slot_at(index);

	if (!facts || !slot)
		return true;

	struct machine *machine = machine_of(index);
	__u32 set = facts->programs;
	const struct call_programs *programs =
		machine ? bpf_map_lookup_elem(&program_sets, &set) : NULL;

	if (programs) {
		machine->missing = 0;
		machine->inputs[INPUT_PID] = slot->batch.pid;
		machine->inputs[INPUT_TID] = slot->batch.tid;
		machine->inputs[INPUT_CPU] = slot->batch.cpu;
		machine->inputs[INPUT_UID] = (__u32)bpf_get_current_uid_gid();
		machine->inputs[INPUT_COMM] =
			bpf_get_current_task() + bpf_core_field_offset(struct task_struct, comm);
		if ((outermost || config.verdicts.each_call) && !passes(index, programs->at_entry))
			return false;
	}
	if (config.verdicts.holds && outermost) {
		if (slot->batch.used)
			slot_flush(index);
		slot->root_passed = !config.verdicts.at_exit;
		slot->root_wanted = slot->branch = 0;
		slot->root_began = -1;
		hold_begin(slot);
	}
	if (programs && slot->depth < MAX_FRAMES) {
		if (programs->saves[0])
			save_for_exit(index, set);
		if (config.verdicts.groups)
			set_group(index, set, false, outermost || config.verdicts.each_call);
		put_terms(index, set, programs, false);
	}
	return true;
}

/* The clock is read after all else, so that a duration does not include the expressions. */
static __always_inline void note_start(__u32 index, __u32 depth, struct instant now)
{
	struct judged_call *call = judged_call_at(index, depth);
	struct slot *slot = depth ? NULL : slot_at(index);

	if (call)
		call->start = task_clock(now);
	if (slot)
		slot->root_began = now.time;
}

/* Call it while the frame is still open. */
__noinline int prepare_exit(__u32 index, __u32 tag, __u64 retval)
{
	struct machine *machine = machine_of(index);
	const struct function_facts *facts = facts_of(tag);
	const struct slot *slot = slot_at(index);

	if (!machine || !facts || !slot)
		return 0;
	machine->inputs[INPUT_BRANCH] = slot->branch;

	__u32 set = facts->programs;
	const struct call_programs *programs = bpf_map_lookup_elem(&program_sets, &set);
	const struct judged_call *call = judged_call_at(index, slot->depth - 1);

	if (!programs)
		return 0;
	machine->inputs[INPUT_RET] = retval;
	machine->missing =
		call ? call->missing << INPUT_SAVED : ~(1ULL << INPUT_RET | 1ULL << INPUT_BRANCH);
	if (call && programs->saves[0])
		__builtin_memcpy(&machine->inputs[INPUT_SAVED], call->saved, sizeof(call->saved));
	put_terms(index, set, programs, true);
	return 0;
}

/* Call it once the frame is popped. `now` is on task_clock(). Returns whether --where holds. */
__noinline int judge_exit(__u32 index, __u32 tag, __u32 outermost, __u64 now)
{
	struct machine *machine = machine_of(index);
	const struct function_facts *facts = facts_of(tag);
	const struct slot *slot = slot_at(index);

	if (!machine || !facts || !slot)
		return true;

	__u32 set = facts->programs;
	const struct call_programs *programs = bpf_map_lookup_elem(&program_sets, &set);
	const struct judged_call *call = judged_call_at(index, slot->depth);
	struct slot *holder = slot_at(slot->holder);

	if (!programs || !holder)
		return true;
	if (call)
		machine->inputs[INPUT_DURATION] = now > call->start ? now - call->start : 0;
	if (outermost || config.verdicts.each_call) {
		bool for_agent = !call && programs->needs_entry && !options.no_records;

		machine->failed_reads += !call && programs->needs_entry && options.no_records;
		if (!for_agent && !passes(index, programs->at_exit))
			return false;
		holder->root_passed = true;
	}
	if (config.verdicts.groups)
		set_group(index, set, true, outermost || config.verdicts.each_call);
	return true;
}

/* The time asleep counts even under `sleep_time`, which a replay can turn off. */
__noinline int judge_root(__u32 index, __u32 tag, __u32 outermost, __u64 retval, __u64 now)
{
	struct function_facts *facts = facts_of(tag);
	struct slot *slot = slot_at(index);

	if (!slot || !facts || !config.verdicts.holds)
		return 0;
	if (!outermost) {
		slot->root_wanted |= facts->fails_root && error_of(tag, retval);
		return 0;
	}

	__u32 wanted = config.verdicts.error, error = wanted ? error_of(tag, retval) : 0;
	bool passed = slot->root_passed;
	bool kept = passed && now - slot->root_began >= config.verdicts.slower_than &&
		    (wanted > MAX_ERRNO ? error : error == wanted);

	kept |= passed && (slot->root_wanted || (!kept && facts->samples > 0 && facts->samples--));
	if (!slot_settle(index, kept) && passed)
		__sync_fetch_and_add(&this_cpu()->rejected, 1);
	return 0;
}
