/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Follows tasks through switches, fork and exec. Whether a task is traced, and its slot, are looked
 * up once per switch and left in the CPU's state, so that no traced call has to.
 *
 * A CPU keeps its slot from one task to the next. A task that leaves in the middle of a call takes
 * the slot along: its number is parked under the thread id until the task runs again.
 */
#pragma once

#include "context.h"
#include "missed_exits.h"
#include "skips.h"
#include "verdicts.h"

#define PARKED_BUSY 0x8000

_Static_assert(sizeof(state.slot_use) <= PARKED_BUSY, "slot numbers must leave room for the flag");

static __always_inline __u16 *parking_place(const struct task_struct *task)
{
	__u32 tid = task->pid ? (__u32)task->pid : TID_LIMIT + bpf_get_smp_processor_id();
	__u32 key = tid / TIDS_PER_PAGE;
	__u16 *page = bpf_map_lookup_elem(&parking, &key);

	return page ? &page[tid % TIDS_PER_PAGE] : NULL;
}

__noinline int set_slot_use(__u64 index, __u32 use)
{
	smp_wmb();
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

/* How many other tasks may be preempted in a program: its trampoline disables migration. */
static __always_inline __u32 count_holders(const struct task_struct *task)
{
	if (!config.preemptible)
		return 0;
	if (!config.runqueues)
		return MAX_COPIES;

	const struct rq *rq = (void *)this_cpu_address(config.runqueues);
	__u32 pinned = BPF_CORE_READ(rq, nr_pinned);

	return pinned - (pinned && task->migration_disabled);
}

/* In exec a thread takes the id of its leader, whose slot may still be parked under that id. */
__noinline int abandon_slot(__u32 index)
{
	struct slot *slot = slot_at(index);

	if (!slot || index == NO_SLOT)
		return 0;
	set_slot_use(index, SLOT_LIVE);
	slot_clear(slot, index, RECORD_TASK_END);
	slot_flush(index);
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
		mark_blocked_frames(index);
	if (holders && preempted && !busy && config.copies > 1)
		note_passed_copies(index);
	if (task->__state & TASK_DEAD)
		slot_clear(slot, index,
			   slot->tag[0] & TAG_EXIT_UNSURE ? RECORD_UNWIND : RECORD_TASK_END);
	if (!busy)
		slot_flush(index);
	set_slot_use(index, busy ? SLOT_STALLED : slot->batch.used ? SLOT_LIVE : SLOT_QUIET);

	cpu->prev_depth = visible_depth(index);
	if (!busy && !cpu->prev_depth && !slot->rejected)
		return;
	abandon_slot(*place & ~PARKED_BUSY);
	*place = index | (busy ? PARKED_BUSY : 0);
	slot->parked_task = address_of(task);
	if (options.sleep_time)
		slot->parked_at = bpf_ktime_get_ns();
	cpu->prev_slot = index;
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
	cpu->last_run = (struct last_run){};
	cpu->busy[0] = parked >= PARKED_BUSY;
	cpu->traced = parked || task_is_traced(task);
	cpu->watched = cpu->traced || cpu->prev_traced;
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
	slot->holder = index;
	if (config.verdicts.holds)
		slot->batch.stream = index;
	if (slot->muted)
		mute(cpu, slot->muted);
	slot->batch.cpu = bpf_get_smp_processor_id();
	/* A task that is being reaped has no id left in a namespace, but its slot remembers. */
	if (parked != NO_SLOT)
		batch_set_comm(&slot->batch, task);
	else
		batch_set_task(&slot->batch, task);
	if (options.sleep_time && parked != NO_SLOT)
		slot->slept += bpf_ktime_get_ns() - slot->parked_at;
	if (config.preemptible && slot->passed.copies)
		mark_split_exit(index);
	if (count_holders(task) >= config.copies) {
		state.crowded = true;
		mark_blocked_frames(index);
	}
	set_slot_use(index, SLOT_LIVE);
	/* The fast path needs `stack`, and does not check for the agent's own calls. */
	if (!is_agent(task))
		cpu->stack = address_of(task->stack);
}

/* For a CPU that has run none of these programs yet. */
__noinline int adopt_cpu(void)
{
	state.per_cpu_offset[bpf_get_smp_processor_id() & (MAX_CPUS - 1)] = find_per_cpu_offset();
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu->task)
		adopt_cpu();
	/* The agent polls this too, but could sleep through a short spell without ftrace. */
	if (config.ftrace_enabled && !(__u32)read_word(config.ftrace_enabled, config.direct_loads))
		state.ftrace_was_off = true;
	count_slice_skips(cpu, next);
	if (cpu->watched)
		clear_levels_above(0);
	cpu->prev_traced = cpu->traced;
	cpu->prev_slot = NO_SLOT;
	if (cpu->traced)
		switch_out(cpu, prev, preempt);
	switch_in(cpu, next);
	return 0;
}

/* Run once on each CPU by the agent, for a task that was running before on_switch was attached. */
SEC("raw_tp")
int init_cpu(void *ctx)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu->task) {
		adopt_cpu();
		switch_in(cpu, bpf_get_current_task_btf());
	}
	return 0;
}

/* Run on each CPU by the agent, as recording begins and before it reads `state.skips`. */
SEC("raw_tp")
int count_cpu_skips(void *ctx)
{
	count_slice_skips(this_cpu(), bpf_get_current_task_btf());
	return 0;
}

/*
 * Every new task gets a mark, so none inherits that of an earlier owner of its id. Its parent runs
 * this with interrupts off, so the recursion guard never skips it, as it could task_newtask.
 */
SEC("tp_btf/sched_wakeup_new")
int mark_new_task(const __u64 *args)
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
	barrier();

	__u32 index = cpu->slot;
	struct slot *slot = slot_at(index);

	if (slot && index != NO_SLOT) {
		slot_flush(index);
		batch_set_task(&slot->batch, task);
		bpf_probe_read_kernel_str(slot->batch.comm, COMM_SIZE, comm);
	}
	smp_wmb();
	cpu->busy[0] = false;
}

/* An exec renames its task too, just after a thread has taken its leader's id. */
static __always_inline int follow_rename(const __u64 *args)
{
	relabel((void *)args[0], (const char *)args[1]);
	return 0;
}

/* A thread that execs takes the id of its leader, and its mark must follow. */
static __always_inline int follow_exec(const __u64 *args)
{
	const struct task_struct *task = (void *)args[0];
	const __u8 *before = tid_mark(args[1]);
	__u8 *now = tid_mark(task->pid);

	if (before && now && *before > *now)
		*now = *before;
	return 0;
}

/* The kernel skips these programs while a task lies preempted in them, so they have copies. */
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

TASK_HOOKS(task_rename, follow_rename)
TASK_HOOKS(sched_process_exec, follow_exec)
