/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Which calls a trace keeps. This is compiled twice: into the BPF programs for a live trace, and
 * into event_filter.c for a saved one.
 */
#pragma once

#include <linux/types.h>

#define MAX_COMMS 8

/* What -G, -T, -N and -g make of a function. */
enum role {
	ROLE_TRACED = 0x01,
	ROLE_NEVER = 0x02,
	ROLE_NAMED = 0x04, /* on the command line, without a glob */
	ROLE_ROOT = 0x10, /* a graph may begin here */
	ROLE_HIDDEN = 0x20, /* neither this call nor anything beneath it is kept */
};

/* Matches a task name whose bytes under `mask` equal `value`. */
struct comm_filter {
	__u64 value[2];
	__u64 mask[2];
};

#define NO_SOFTIRQS_EITHER 2 /* only the collector acts on it */

/* All zeroes keeps everything. */
struct call_filter {
	__u32 max_depth;
	__u16 comm_count;
	__u8 no_irqs; /* true, or NO_SOFTIRQS_EITHER */
	__u8 zero; /* in place of padding, so that filters compare as bytes */
	struct comm_filter comms[MAX_COMMS];
};

enum call_verdict {
	CALL_DROPPED,
	CALL_KEPT,
	CALL_BEGINS_GRAPH, /* if its task, CPU and cgroup are among those to trace */
};

/*
 * Judges a call that is not hidden. `depth` counts the kept calls above it, and `filter` may be
 * NULL. Unlike -g, noirqs leaves the softirqs that run as a hardirq ends.
 */
static inline __attribute__((always_inline)) enum call_verdict filter_judge(
	const volatile struct call_filter *filter, __u32 roles, __u32 depth, int in_hardirq)
{
	if (filter && filter->no_irqs && in_hardirq)
		return CALL_DROPPED;
	if (!depth)
		return roles & ROLE_ROOT ? CALL_BEGINS_GRAPH : CALL_DROPPED;
	return filter && filter->max_depth && depth >= filter->max_depth ? CALL_DROPPED : CALL_KEPT;
}

/* `comm` is a task's name, as two words. */
static inline __attribute__((always_inline)) int filter_takes_comm(
	const volatile struct call_filter *filter, const __u64 *comm)
{
	for (__u32 i = 0; i < filter->comm_count && i < MAX_COMMS; i++) {
		if ((comm[0] & filter->comms[i].mask[0]) == filter->comms[i].value[0] &&
		    (comm[1] & filter->comms[i].mask[1]) == filter->comms[i].value[1])
			return 1;
	}
	return !filter->comm_count;
}
