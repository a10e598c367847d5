/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Labels a slot's calls with their cgroup, and says whether that is one of those to trace. */
#pragma once

#include "context.h"

#define MAX_CGROUP_LEVELS 1024

static long check_ancestor(__u32 level, __u32 *chosen)
{
	__u64 id = bpf_get_current_ancestor_cgroup_id((int)level);

	*chosen = id && bpf_map_lookup_elem(&chosen_cgroups, &id);
	return !id || *chosen;
}

static __always_inline bool in_interrupt(const struct slot *slot)
{
	return slot->batch.irq_stack ||
	       (shared_preempt_count() & (SOFTIRQ_SERVING | config.hardirq_mask | config.nmi_mask));
}

/*
 * Runs for the outermost call in a slot, so a task that moves is followed from its next graph on.
 * An interrupt inside a graph is kept in any case, and only needs its label.
 */
__noinline int cgroup_admit(__u32 index, __u32 begins_graph)
{
	struct slot *slot = slot_at(index);

	if (!slot)
		return false;

	__u64 id = in_interrupt(slot) ? NO_CGROUP : bpf_get_current_cgroup_id();

	if (options.cgroup_filter && begins_graph) {
		/* A cgroup cannot move, so a verdict holds until the agent changes its choice. */
		__u64 asked = (id ^ (__u64)state.cgroup_epoch << 40) << 1;

		if (id == NO_CGROUP)
			return false;
		if ((slot->cgroup_verdict & ~1ULL) != asked) {
			__u32 chosen = false;

			bpf_loop(MAX_CGROUP_LEVELS, check_ancestor, &chosen, 0);
			/* The task has just moved, so those may be another cgroup's ancestors. */
			if (id != bpf_get_current_cgroup_id())
				asked = 0;
			slot->cgroup_verdict = asked | (chosen & 1);
		}
		if (!(slot->cgroup_verdict & 1))
			return false;
	}
	if (slot->batch.cgroup != id) {
		slot_flush(index);
		slot->batch.cgroup = id;
	}
	return true;
}
