/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Who a task is, and whether it is one of those to trace. */
#pragma once

#include "maps.h"

/* The `marks` map has one of these for each thread id. */
enum mark {
	MARK_UNKNOWN, /* older than the trace, and not looked at yet */
	MARK_IGNORED,
	MARK_THREAD, /* traced for its own sake */
	MARK_PROCESS, /* traced, as are its threads */
};

static __always_inline __u8 *tid_mark(__u32 tid)
{
	__u32 key = tid / TIDS_PER_PAGE;
	__u8 *page = bpf_map_lookup_elem(&marks, &key);

	return page ? &page[tid % TIDS_PER_PAGE] : NULL;
}

/* A thread's id in the agent's pid namespace, or 0 if it has none there. */
static __always_inline __u32 local_tid(struct task_struct *task)
{
	if (config.pid_level == 0)
		return task->pid;

	struct pid *pid = task->thread_pid;

	if (!pid || pid->level < config.pid_level)
		return 0;

	const struct upid *upid = upid_at(pid, config.pid_level);

	return (__u64)BPF_CORE_READ(upid, ns) == config.pid_namespace ? BPF_CORE_READ(upid, nr) : 0;
}

static __always_inline enum mark task_mark(struct task_struct *task)
{
	__u8 *mark = tid_mark(task->pid);

	if (!mark)
		return MARK_IGNORED;
	if (*mark == MARK_UNKNOWN) {
		__u32 process = TARGET_PROCESS(local_tid(task->group_leader));
		__u32 thread = TARGET_THREAD(local_tid(task));

		if (bpf_map_lookup_elem(&targets, &process))
			*mark = MARK_PROCESS;
		else
			*mark = bpf_map_lookup_elem(&targets, &thread) ? MARK_THREAD : MARK_IGNORED;
	}
	return *mark;
}

static __always_inline bool is_agent(const struct task_struct *task)
{
	return (__u32)task->tgid == config.agent_pid;
}

/* A trace of the whole host includes the agent, for the sake of the interrupts that land on it. */
static __always_inline bool task_is_traced(struct task_struct *task)
{
	return !config.targeted || (!is_agent(task) && task_mark(task) != MARK_IGNORED);
}

static __always_inline void batch_set_comm(struct batch *batch, const struct task_struct *task)
{
	const __u64 *from = (const __u64 *)task->comm;
	__u64 *to = (__u64 *)batch->comm;

	to[0] = from[0];
	to[1] = from[1];
}

/* Chosen tasks get their ids in the agent's pid namespace. Other tasks may have none there. */
static __always_inline void batch_set_task(struct batch *batch, struct task_struct *task)
{
	batch->tid = config.targeted ? local_tid(task) : (__u32)task->pid;
	batch->pid = config.targeted ? local_tid(task->group_leader) : (__u32)task->tgid;
	batch->parent_pid = config.targeted ? local_tid(task->real_parent->group_leader) :
					      (__u32)task->real_parent->tgid;
	batch_set_comm(batch, task);
}

/* Another thread can rename this one at any time, so the name is checked afresh for each graph. */
__noinline int comm_is_chosen(__u32 index)
{
	struct slot *slot = slot_at(index);

	if (!slot)
		return false;
	batch_set_comm(&slot->batch, bpf_get_current_task_btf());
	return filter_takes_comm(&options.filter, (const __u64 *)slot->batch.comm);
}
