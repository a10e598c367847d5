/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Appends arguments, the strings behind them and the kernel stack to an entry. */
#pragma once

#include "lane.h"
#include "maps.h"

static __always_inline const char *name_behind(__u64 pointer, enum fetch_kind kind)
{
	switch (kind) {
	case FETCH_FILE:
		return (const char *)BPF_CORE_READ((struct file *)pointer, f_path.dentry,
						   d_name.name);
	case FETCH_PATH:
		return (const char *)BPF_CORE_READ((struct path *)pointer, dentry, d_name.name);
	case FETCH_DENTRY:
		return (const char *)BPF_CORE_READ((struct dentry *)pointer, d_name.name);
	case FETCH_FILENAME:
		return BPF_CORE_READ((struct filename *)pointer, name);
	default:
		return (const char *)pointer;
	}
}

/* Writes argument `arg`'s string at record `at`. Returns the records used: 0 if it is unreadable.
 */
__noinline int put_string(__u32 index, __u64 at, __u64 pointer, __u32 kind, __u32 arg)
{
	struct slot *slot = slot_at(index);

	if (!slot || !pointer || at > BATCH_RECORDS - MOST_STRING_RECORDS)
		return 0;

	struct record *record = &slot->batch.records[at];
	const char *string = name_behind(pointer, kind);
	long size = is_user_address((__u64)string) ?
			    bpf_probe_read_user_str(record + 1, STRING_SIZE, string) :
			    bpf_probe_read_kernel_str(record + 1, STRING_SIZE, string);

	if (size <= 0)
		return 0;
	record->aux = size;
	record->head = record_head(arg << TAG_FUNCTION_SHIFT, RECORD_STRING);
	return 1 + RECORDS_FOR(size);
}

/* Follows up the arguments at record `args_at`, writing from `at`. Returns the records used. */
__noinline int put_strings(__u32 index, __u64 args_at, __u64 at, __u32 fetch)
{
	const struct slot *slot = slot_at(index);

	if (!slot || args_at > BATCH_RECORDS - MOST_ARG_RECORDS)
		return 0;

	const __u64 *args = (const __u64 *)&slot->batch.records[args_at + 1];
	__u64 start = at;

	/* The agent asks for no more than MAX_STRINGS. */
	for (__u32 arg = 0; arg < FETCH_ARGS; arg++) {
		__u32 kind = (fetch >> (arg * FETCH_BITS)) & ((1 << FETCH_BITS) - 1);

		if (kind != FETCH_NOTHING)
			at += put_string(index, at, args[arg], kind, arg);
	}
	return at - start;
}

/*
 * Record `at`, or NULL if `room` records do not fit there. The barriers keep check and use in one
 * register: the verifier of 6.1 does not carry a bound over to a copy that was spilled earlier.
 */
static __always_inline struct record *record_with_room(struct slot *slot, __u64 at, __u32 room)
{
	barrier_var(at);
	if (at > BATCH_RECORDS - room)
		return NULL;

	struct record *record = &slot->batch.records[at];

	barrier_var(record);
	return record;
}

static __always_inline __u32 put_args(void *ctx, bool kprobe, struct slot *slot, __u32 index,
				      __u64 at, __u32 fetch)
{
	struct record *record = record_with_room(slot, at, MOST_ARG_RECORDS);

	if (!record)
		return 0;

	__u64 *args = (__u64 *)(record + 1);
	__u64 words;

	if (kprobe) {
		words = fetch & FETCH_STACK_ARGS ? MAX_ARG_WORDS : REGISTER_ARGS;
		kprobe_args(ctx, args, fetch & FETCH_STACK_ARGS);
	} else {
		words = bpf_get_func_arg_cnt(ctx);
		if (words > MAX_ARG_WORDS)
			return 0;
		bpf_probe_read_kernel(args, words * sizeof(*args), ctx);
	}
	if (config.strings && (fetch & FETCH_SYSCALL)) {
		words = REGISTER_ARGS;
		syscall_args((const struct pt_regs *)args[0], args);
	}
	record->aux = words * sizeof(*args);
	record->head = record_head(0, RECORD_ARGS);

	__u32 used = 1 + RECORDS_FOR(record->aux);

	if (config.strings && (fetch & (FETCH_SYSCALL - 1)))
		used += put_strings(index, at, at + used, fetch);
	return used;
}

static __always_inline __u32 put_stack(void *ctx, struct slot *slot, __u64 at)
{
	struct record *record = record_with_room(slot, at, MOST_STACK_RECORDS);

	if (!record)
		return 0;

	long size = bpf_get_stack(ctx, record + 1, MAX_STACK_WORDS * sizeof(__u64), 0);

	if (size <= 0)
		return 0;
	record->aux = size;
	record->head = record_head(0, RECORD_STACK);
	return 1 + RECORDS_FOR(size);
}

/* Whether put_values() can make the kernel call traceable functions: in a fault, or to unwind. */
static __always_inline bool values_make_calls(void)
{
	return config.strings || config.stacks;
}

/* Writes all that the options ask for behind the entry to come. Returns the records used. */
static __always_inline __u32 put_values(void *ctx, bool kprobe, struct slot *slot, __u32 index,
					__u32 fetch, bool outermost)
{
	__u64 at = slot->batch.used + stamp_records();
	__u32 used = config.args ? put_args(ctx, kprobe, slot, index, at, fetch) : 0;

	if (config.stacks == STACKS_OF_ALL || (config.stacks == STACKS_OF_ROOTS && outermost))
		used += put_stack(ctx, slot, at + used);
	return used;
}
