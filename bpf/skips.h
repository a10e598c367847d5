/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Counts the calls that kprobe.multi skipped and that the trace would have held.
 *
 * While a kprobe program runs, the kernel skips all others on that CPU, so it drops the calls of an
 * interrupt that lands there. It counts them for each program and CPU, whatever task was running.
 * We read those counters as a task leaves the CPU and at both ends of a graph, and keep what was
 * added while a traced task was inside one. Roots have a program of their own: if one of them was
 * skipped, a whole graph may be missing, and everything since the last reading counts.
 */
#pragma once

#include "maps.h"

static __always_inline struct skips *this_cpu_skips(void)
{
	return &state.skips[bpf_get_smp_processor_id() & (MAX_CPUS - 1)];
}

static __always_inline __u64 take_misses(struct skips *skips, enum session_role role)
{
	if (!state.miss_counters[role])
		return 0;
	skips->counter[role] = this_cpu_address(state.miss_counters[role]);

	__u64 before = skips->seen[role];

	skips->seen[role] = read_word(skips->counter[role], config.direct_loads);
	return skips->seen[role] - before;
}

/* `in_graph` says that a root has been open since the last reading. */
__noinline int count_skips(__u32 in_graph)
{
	struct skips *skips = this_cpu_skips();
	__u64 roots = take_misses(skips, SESSION_ROOTS),
	      others = take_misses(skips, SESSION_OTHERS);
	bool recording = state.recording.ready;

	if (this_cpu()->traced && (recording || skips->was_recording) && (in_graph || roots))
		__sync_fetch_and_add(&skips->wanted, roots + others);
	skips->was_recording = recording;
	return 0;
}

/* Call it as a graph begins and as it `ends`. */
static __always_inline void note_graph_edge(bool ends)
{
	if (!config.skips_by_graph)
		return;

	const struct skips *skips = this_cpu_skips();

	if (read_word(skips->counter[SESSION_OTHERS], config.direct_loads) !=
	    skips->seen[SESSION_OTHERS])
		count_skips(ends);
}

/*
 * Since 4346ba160409 ("fprobe: Rewrite fprobe on function-graph tracer"), a return needs room on
 * the task's shadow stack. This counts the calls that found none.
 */
static __always_inline __u32 shadow_stack_overruns(const struct task_struct *task)
{
	return config.shadow_stacks && bpf_core_field_exists(task->trace_overrun) ?
		       task->trace_overrun.counter :
		       0;
}

/* Counts for the running task up to now. `next` runs from now on, and may be the same task. */
static __always_inline void count_slice_skips(const struct cpu_state *cpu,
					      const struct task_struct *next)
{
	if (!config.kprobes)
		return;

	struct skips *skips = this_cpu_skips();
	const struct slot *slot = slot_at(cpu->slot);

	if (cpu->traced && skips->was_recording)
		__sync_fetch_and_add(&skips->wanted,
				     shadow_stack_overruns(bpf_get_current_task_btf()) -
					     skips->overruns);
	skips->overruns = shadow_stack_overruns(next);
	count_skips(!config.skips_by_graph || !slot || slot->depth || cpu->levels_in_use);
}

/*
 * Before f915fcb38553 ("bpf: Count stats for kprobe_multi programs"), nothing counts the skipped
 * calls. All that we can count is the interrupts that made them. Call it inside each one.
 */
static __always_inline void count_skipped_interrupt(void)
{
	if (this_cpu()->traced && state.recording.ready &&
	    (__u32)read_word(this_cpu_address(config.bpf_prog_active), config.direct_loads))
		__sync_fetch_and_add(&this_cpu_skips()->interrupts, 1);
}
