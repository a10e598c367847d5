/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The collector's maps and globals, and the accessors that the verifier accepts. */
#pragma once

#include "per_cpu.h"

const volatile struct collector_config config = {};
const volatile struct call_options options = {};
const volatile struct recipes recipes = {};
struct collector_state state SEC(".bss");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct slot);
} slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_STACK);
	__uint(max_entries, TASK_SLOTS);
	__uint(value_size, sizeof(__u32));
} free_slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} rings SEC(".maps");

MAP(targets, HASH, __u32, __u8, 1);
MAP(exit_guards, ARRAY, __u32, struct exit_guards, 1);
MAP(buckets, PERCPU_ARRAY, __u32, __u64, 1);
MAP(chosen_cgroups, HASH, __u64, __u8, 1);
MAP(call_stats, HASH, struct stats_key, struct call_stats, 1);
MAP(start_times, ARRAY, __u32, struct start_times, 1);

MAP(function_facts, ARRAY, __u32, struct function_facts, 1);
MAP(blocks, ARRAY, __u32, struct block, 1);

/* For expressions. The last two are by slot. */
MAP(ops, ARRAY, __u32, struct machine_op, 1);
MAP(globs, ARRAY, __u32, struct glob_table, 1);
MAP(program_sets, ARRAY, __u32, struct call_programs, 1);
MAP(machines, ARRAY, __u32, struct machine, 1);
MAP(judged_calls, ARRAY, __u32, struct judged_call, 1);

MAP(group_texts, HASH, __u64, char[TERM_TEXT_SIZE], 1);
MAP(group_buckets, HASH, struct group_bucket_key, struct duration_totals, 1);

/* Two tables by thread id, in pages because an array map pads each value to 8 bytes. */
#define TIDS_PER_PAGE 1024

MAP(marks, ARRAY, __u32, __u8[TIDS_PER_PAGE], TID_LIMIT / TIDS_PER_PAGE);

/* The idle tasks, whose ids are all 0, follow TID_LIMIT in CPU order. */
MAP(parking, ARRAY, __u32, __u16[TIDS_PER_PAGE], (TID_LIMIT + MAX_CPUS) / TIDS_PER_PAGE);

static __always_inline struct cpu_state *this_cpu(void)
{
	return &state.cpus[bpf_get_smp_processor_id() & (MAX_CPUS - 1)];
}

/* A per-CPU variable's instance on this CPU. */
static __always_inline __u64 this_cpu_address(__u64 variable)
{
	return variable + state.per_cpu_offset[bpf_get_smp_processor_id() & (MAX_CPUS - 1)];
}

static __always_inline __u32 raw_preempt_count(void)
{
	return read_preempt_count(this_cpu_address(config.preempt_count), config.direct_loads);
}

/*
 * Takes away what running a program adds. That is 1 more while other tracers share the function, so
 * a trial may have measured too much, which must not reach into the bits of interrupts.
 */
static __always_inline __u32 less_share(__u32 count, __u32 share)
{
	if (!share)
		return count;
	return count - ((count & PREEMPT_MASK) < share ? count & PREEMPT_MASK : share);
}

/* That of the probed code. */
static __always_inline __u32 preempt_count(void)
{
	return less_share(raw_preempt_count(), loaded(LOADED_PREEMPT_SHARE));
}

static __always_inline struct slot *slot_at(__u32 index)
{
	return bpf_map_lookup_elem(&slots, &index);
}

/* Never wakes the agent: that would cost more than the batch, and show up in the trace. */
static __always_inline bool ring_send(const void *data, __u64 size)
{
	__u32 cpu = bpf_get_smp_processor_id();
	void *ring = bpf_map_lookup_elem(&rings, &cpu);

	return ring && bpf_ringbuf_output(ring, (void *)data, size, BPF_RB_NO_WAKEUP) == 0;
}
