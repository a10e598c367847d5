/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reaches per-CPU variables by address. A program can name one only if kallsyms lists it, which
 * takes CONFIG_KALLSYMS_ALL.
 */
#pragma once

#include <arch.h>

#include "abi.h"

MAP(per_cpu_sample, PERCPU_ARRAY, __u32, __u64, 1);

/* What to add to a per-CPU address to reach this CPU's instance. A lookup adds just that. */
static __always_inline __u64 find_per_cpu_offset(void)
{
	__u32 first = 0;
	__u64 pointers =
		address_of(&per_cpu_sample) + bpf_core_field_offset(struct bpf_array, pptrs);

	return address_of(bpf_map_lookup_elem(&per_cpu_sample, &first)) -
	       read_word(pointers, false);
}

/* PREEMPT_RT can preempt a softirq, and so keeps that part of the count in the task. */
static __always_inline __u32 task_softirq_count(void)
{
	if (!bpf_core_field_exists(((struct task_struct *)NULL)->softirq_disable_cnt))
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();

	return task->softirq_disable_cnt;
}

/* `address` is where this CPU's count lies. It is evaluated only if the kernel cannot name that. */
#define read_preempt_count(address, direct)                                     \
	((loaded(LOADED_COUNT_BY_ADDRESS) ? (__u32)read_word(address, direct) : \
					    arch_preempt_count()) |             \
	 task_softirq_count())
