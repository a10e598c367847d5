/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Appends the details of an entry: arguments, the strings behind them and the kernel stack. */
#pragma once

#include "slot.h"

#define MOST_STACKED_MOUNTS 8
#define FILE_SYSTEM_ID_SIZE 32

/* A pointer in a kernel structure that lies at the number `address`. */
#define read_pointer(address, type, member) \
	read_word((address) + bpf_core_field_offset(type, member), config.direct_loads)

/* The root of a mount is called "/". Its name in a path is that of the dentry which it covers. */
static __always_inline __u64 last_component(__u64 path)
{
	__u64 dentry = read_pointer(path, struct path, dentry);
	__u64 offset = bpf_core_field_offset(struct mount, mnt);
	__u64 mount = read_pointer(path, struct path, mnt) - offset;

	for (int i = 0; i < MOST_STACKED_MOUNTS; i++) {
		const struct task_struct *task = (void *)bpf_get_current_task();

		if (dentry != (__u64)BPF_CORE_READ((struct mount *)mount, mnt.mnt_root) ||
		    mount + offset == (__u64)BPF_CORE_READ(task, fs, root.mnt))
			break;
		dentry = (__u64)BPF_CORE_READ((struct mount *)mount, mnt_mountpoint);
		mount = (__u64)BPF_CORE_READ((struct mount *)mount, mnt_parent);
	}
	return dentry;
}

static __always_inline const char *name_behind(__u64 pointer, enum fetch_kind kind)
{
	switch (kind) {
	case FETCH_FILE:
		pointer += bpf_core_field_offset(struct file, f_path);
		/* fall through */
	case FETCH_PATH:
		pointer = last_component(pointer);
		/* fall through */
	case FETCH_DENTRY:
		return (const char *)read_pointer(pointer, struct dentry, d_name.name);
	case FETCH_FILENAME:
		return BPF_CORE_READ((struct filename *)pointer, name);
	case FETCH_NOTHING:
	case FETCH_STRING:
		break;
	}
	return (const char *)pointer;
}

/* A dentry alone does not say where it is mounted, so a file system's root is as in "tmpfs:/". */
static __always_inline long read_root_name(char *to, const struct super_block *file_system)
{
	__u64 size = bpf_core_read_str(to, FILE_SYSTEM_ID_SIZE, &file_system->s_id) - 1;

	barrier_var(size);
	if (size >= FILE_SYSTEM_ID_SIZE)
		return 0;
	to[size] = ':';
	to[size + 1] = '/';
	to[size + 2] = '\0';
	return (long)size + 3;
}

static __always_inline long read_name(char *to, __u64 pointer, enum fetch_kind kind)
{
	if (kind == FETCH_DENTRY) {
		const struct super_block *file_system =
			BPF_CORE_READ((struct dentry *)pointer, d_sb);

		if ((__u64)BPF_CORE_READ(file_system, s_root) == pointer)
			return read_root_name(to, file_system);
	}

	const char *string = name_behind(pointer, kind);

	return is_user_address((__u64)string) ? bpf_probe_read_user_str(to, STRING_SIZE, string) :
						bpf_probe_read_kernel_str(to, STRING_SIZE, string);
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

/* Writes the string of argument `arg` at record `at`, if it can. Returns the records used. */
__noinline int put_string(__u32 index, __u64 at, __u64 pointer, __u32 kind, __u32 arg)
{
	struct slot *slot = slot_at(index);
	struct record *record = slot ? record_with_room(slot, at, MOST_STRING_RECORDS) : NULL;

	if (!record || !pointer)
		return 0;

	long size = read_name((char *)(record + 1), pointer, kind);

	if (size <= 0)
		return 0;
	return end_payload(record, record_head(arg << TAG_FUNCTION_SHIFT, DETAIL_STRING), size);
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
	if (options.strings && (fetch & FETCH_SYSCALL)) {
		words = SYSCALL_ARGS;
		syscall_args((const struct pt_regs *)args[0], args);
	}

	__u32 used = end_payload(record, record_head(0, DETAIL_ARGS), words * sizeof(*args));

	if (options.strings && (fetch & (FETCH_SYSCALL - 1)))
		used += put_strings(index, at, at + used, fetch);
	return used;
}

static __always_inline __u32 put_stack(void *ctx, struct slot *slot, __u64 at)
{
	struct record *record = record_with_room(slot, at, MOST_STACK_RECORDS);

	if (!record)
		return 0;

	long size = bpf_get_stack(ctx, record + 1, MAX_STACK_WORDS * sizeof(__u64), 0);

	return size > 0 ? end_payload(record, record_head(0, DETAIL_STACK), size) : 0;
}

static __always_inline __u32 put_site(struct slot *slot, __u64 at, __u64 site)
{
	struct record *record = record_with_room(slot, at, 1);

	if (record)
		*record = (struct record){ site, 0, record_head(0, DETAIL_SITE) };
	return record != NULL;
}

/* Whether put_values() can make the kernel call traceable functions: in a fault, or to unwind. */
static __always_inline bool values_make_calls(void)
{
	return options.strings || options.stacks;
}

/* Writes all that the options ask for, from record `at` on. Returns the records used. */
static __always_inline __u32 put_values(void *ctx, bool kprobe, struct slot *slot, __u32 index,
					__u64 at, __u32 fetch, bool outermost)
{
	__u32 used = options.args ? put_args(ctx, kprobe, slot, index, at, fetch) : 0;

	if (options.stacks == STACKS_OF_ALL || (options.stacks == STACKS_OF_ROOTS && outermost))
		used += put_stack(ctx, slot, at + used);
	return used;
}
