/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Follows tasks through switches, fork and exec, so that a traced call finds its verdict and its
 * slot ready in the CPU's state.
 *
 * A CPU keeps its slot from one task to the next. A task that leaves in the middle of a call takes
 * the slot along, parked under its thread id.
 */
#pragma once

#include "context.h"

#include <bpf/bpf_tracing.h>

#define PARKED_BUSY 0x8000

_Static_assert(sizeof(state.slot_use) <= PARKED_BUSY, "slot numbers must leave room for the flag");

extern const struct rq runqueues __ksym;

static __always_inline __u16 *parking_place(const struct task_struct *task)
{
	__u32 tid = task->pid ? (__u32)task->pid : TID_LIMIT + bpf_get_smp_processor_id();
	__u32 key = tid / TIDS_PER_PAGE;
	__u16 *page = bpf_map_lookup_elem(&parking, &key);

	return page ? &page[tid % TIDS_PER_PAGE] : NULL;
}

__noinline int set_slot_use(__u64 index, __u32 use)
{
	ordered();
	if (index < sizeof(state.slot_use))
		state.slot_use[index] = use;
	return 0;
}

__noinline int allocate_slot(void)
{
	__u32 index;

	if (bpf_map_pop_elem(&free_slots, &index) == 0)
		return index;
	if (state.fresh_slot >= config.slots)
		return NO_SLOT;
	index = __sync_fetch_and_add(&state.fresh_slot, 1);
	return index < config.slots ? index : NO_SLOT;
}

__noinline int free_slot(__u32 index)
{
	if (index != NO_SLOT)
		bpf_map_push_elem(&free_slots, &index, 0);
	return 0;
}

__noinline int blocked_exits(__u32 tag)
{
	__u32 function = tag >> TAG_FUNCTION_SHIFT, blocked = 0;
	const struct exit_guards *guards = bpf_map_lookup_elem(&exit_guards, &function);
	__u64 offset = per_cpu_offset();

	if (!guards || (tag & TAG_KPROBE))
		return 0;
	for (__u32 copy = 0; copy < config.copies && copy < MAX_COPIES; copy++) {
		int holders;

		bpf_probe_read_kernel(&holders, sizeof(holders),
				      (void *)(guards->copy[copy] + offset));
		if (holders)
			blocked |= 1 << copy;
	}
	return blocked;
}

#include "doubt.h"

/* How many other tasks can be holding a guard. One that does is pinned to its CPU. */
static __always_inline __u32 count_holders(const struct task_struct *task)
{
	if (!config.preemptible)
		return 0;

	const struct rq *rq = bpf_this_cpu_ptr(&runqueues);
	__u32 pinned = rq->nr_pinned;

	return pinned - (pinned && task->migration_disabled);
}

/* In exec a thread takes the id of its leader, whose slot may still be parked under that id. */
__noinline int abandon_slot(__u32 index)
{
	struct slot *slot = slot_at(index);

	if (!slot || index == NO_SLOT)
		return 0;
	set_slot_use(index, SLOT_LIVE);
	lane_clear(slot, index, RECORD_TASK_END);
	lane_flush(index);
	return free_slot(index);
}

static __always_inline void switch_out(struct cpu_state *cpu, struct task_struct *task,
				       bool preempted)
{
	__u32 index = cpu->slot;
	struct slot *slot = slot_at(index);
	__u16 *place = parking_place(task);
	bool busy = cpu->busy[0];

	if (!slot || !place)
		return;

	__u32 holders = slot->depth ? count_holders(task) : 0;

	if (holders >= config.copies)
		doubt_blocked_frames(index);
	if (holders && preempted && !busy && config.copies > 1)
		note_passed_copies(index);
	if (task->__state & TASK_DEAD)
		lane_clear(slot, index,
			   slot->tag[0] & TAG_DOUBTED ? RECORD_UNWIND : RECORD_TASK_END);
	if (!busy)
		lane_flush(index);
	set_slot_use(index, busy ? SLOT_STALLED : slot->batch.used ? SLOT_LIVE : SLOT_QUIET);

	cpu->left_depth = visible_depth(index);
	if (!busy && !cpu->left_depth)
		return;
	abandon_slot(*place & ~PARKED_BUSY);
	*place = index | (busy ? PARKED_BUSY : 0);
	slot->parked_task = address_of(task);
	if (config.sleep_time)
		slot->parked_at = bpf_ktime_get_ns();
	cpu->left_slot = index;
	cpu->slot = NO_SLOT;
}

/* Takes back what switch_out() parked for a task, or returns 0. */
static __always_inline __u32 unpark(struct task_struct *task)
{
	__u16 *place = parking_place(task);

	if (!place || !*place)
		return 0;

	__u32 parked = *place;
	__u32 index = parked & ~PARKED_BUSY;
	const struct slot *slot = slot_at(index);

	*place = 0;
	if (!slot || index == NO_SLOT || slot->parked_task == address_of(task))
		return parked;
	abandon_slot(index);
	return 0;
}

static __always_inline void switch_in(struct cpu_state *cpu, struct task_struct *task)
{
	__u32 parked = unpark(task);

	cpu->task = address_of(task);
	cpu->stack = 0;
	cpu->handled = (struct handled){};
	cpu->busy[0] = parked >= PARKED_BUSY;
	cpu->traced = parked || task_is_traced(task);
	cpu->watched = cpu->traced || cpu->left_traced;
	if (!cpu->traced)
		return;

	parked &= ~PARKED_BUSY;
	if (parked != NO_SLOT) {
		free_slot(cpu->slot);
		cpu->slot = parked;
	} else if (cpu->slot == NO_SLOT) {
		cpu->slot = allocate_slot();
	}

	__u32 index = cpu->slot;
	struct slot *slot = slot_at(index);

	if (!slot || index == NO_SLOT)
		return;
	slot->batch.slot = index;
	slot->batch.host = index;
	slot->batch.cpu = bpf_get_smp_processor_id();
	/* A task that is being reaped has no id left in a namespace, but its slot remembers. */
	if (parked != NO_SLOT)
		batch_set_comm(&slot->batch, task);
	else
		batch_set_task(&slot->batch, task);
	if (config.sleep_time && parked != NO_SLOT)
		slot->slept += bpf_ktime_get_ns() - slot->parked_at;
	if (config.preemptible && slot->passed.copies)
		doubt_split_exit(index);
	if (count_holders(task) >= config.copies) {
		state.crowded = true;
		doubt_blocked_frames(index);
	}
	set_slot_use(index, SLOT_LIVE);
	cpu->stack = address_of(task->stack);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	struct cpu_state *cpu = this_cpu();

	if (cpu->watched)
		clear_lanes_above(0);
	cpu->left_traced = cpu->traced;
	cpu->left_slot = NO_SLOT;
	if (cpu->traced)
		switch_out(cpu, prev, preempt);
	switch_in(cpu, next);
	return 0;
}

/* Run once on each CPU by the agent, for a task that was running before on_switch was attached. */
SEC("raw_tp")
int greet_cpu(void *ctx)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu->task)
		switch_in(cpu, bpf_get_current_task_btf());
	return 0;
}

/* Every new task gets a mark, so none inherits that of an earlier owner of its id. */
static __always_inline int mark_new_task(const __u64 *args)
{
	struct task_struct *child = (void *)args[0];
	struct task_struct *parent = bpf_get_current_task_btf();
	enum mark mark = task_mark(parent);
	__u8 *child_mark = tid_mark(child->pid);

	if (!config.inherit && !(mark == MARK_PROCESS && child->tgid == parent->tgid))
		mark = MARK_IGNORED;
	if (child_mark)
		*child_mark = mark;
	return 0;
}

/* Sends what the running task did under its old name or id, and labels its slot afresh. */
static __always_inline void relabel(struct task_struct *task, const char *comm)
{
	struct cpu_state *cpu = this_cpu();

	if (address_of(task) != cpu->task || !cpu->traced)
		return;
	cpu->busy[0] = true;
	ordered();

	__u32 index = cpu->slot;
	struct slot *slot = slot_at(index);

	if (slot && index != NO_SLOT) {
		lane_flush(index);
		batch_set_task(&slot->batch, task);
		bpf_probe_read_kernel_str(slot->batch.comm, COMM_SIZE, comm);
	}
	ordered();
	cpu->busy[0] = false;
}

/* An exec renames its task too, just after a thread has taken its leader's id. */
static __always_inline int follow_rename(const __u64 *args)
{
	relabel((void *)args[0], (const char *)args[1]);
	return 0;
}

static __always_inline int follow_exec(const __u64 *args)
{
	const struct task_struct *task = (void *)args[0];
	const __u8 *old = tid_mark(args[1]);
	__u8 *new = tid_mark(task->pid);

	if (old && new &&*old > *new)
		*new = *old;
	return 0;
}

/* Where tracepoints can be preempted, the recursion guard skips them too, so they have copies. */
#define TASK_HOOK(tracepoint, handler, copy)    \
	SEC("tp_btf/" #tracepoint)              \
	int handler##_##copy(const __u64 *args) \
	{                                       \
		return handler(args);           \
	}

#define TASK_HOOKS(tracepoint, handler)   \
	TASK_HOOK(tracepoint, handler, 0) \
	TASK_HOOK(tracepoint, handler, 1) \
	TASK_HOOK(tracepoint, handler, 2)

TASK_HOOKS(task_newtask, mark_new_task)
TASK_HOOKS(task_rename, follow_rename)
TASK_HOOKS(sched_process_exec, follow_exec)
