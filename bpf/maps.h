/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The collector's maps and globals, and the accessors that the verifier accepts. */
#pragma once

#include "abi.h"
#include "arch.h"

const volatile struct collector_config config = {};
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

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, __u8);
} targets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct exit_guards);
} exit_guards SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__type(key, __u32);
	__type(value, __u64);
} buckets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, __u8);
} chosen_cgroups SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, struct meter_key);
	__type(value, struct meter);
} meters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct meter_lane);
} meter_lanes SEC(".maps");

/* By function: the bits of the register that hold its result, or 0 if it cannot fail. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} result_masks SEC(".maps");

/* Two tables by thread id, in pages because an array map pads each value to 8 bytes. */
#define TIDS_PER_PAGE 1024

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, TID_LIMIT / TIDS_PER_PAGE);
	__type(key, __u32);
	__type(value, __u8[TIDS_PER_PAGE]);
} marks SEC(".maps");

/* The idle tasks, whose ids are all 0, follow TID_LIMIT in CPU order. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, (TID_LIMIT + MAX_CPUS) / TIDS_PER_PAGE);
	__type(key, __u32);
	__type(value, __u16[TIDS_PER_PAGE]);
} parking SEC(".maps");

static __always_inline struct cpu_state *this_cpu(void)
{
	return &state.cpus[bpf_get_smp_processor_id() & (MAX_CPUS - 1)];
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
