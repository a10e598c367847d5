/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Appends the details of an entry: arguments, the strings behind them and the kernel stack. */
#pragma once

#include "slot.h"

#define MOST_PATH_STEPS 64
#define NAME_SIZE 257 /* more than any name takes */
#define FILE_SYSTEM_ID_SIZE 32

/* A pointer in a kernel structure that lies at the number `address`. */
#define read_pointer(address, type, member) \
	read_word((address) + bpf_core_field_offset(type, member), config.direct_loads)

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

/*
 * Copies from either address space, and never sleeps or faults for good. A NULL or an error pointer
 * is not tried, which spares the kernel the exception.
 */
static __always_inline long read_memory(void *to, __u32 size, __u64 address, bool string)
{
	const void *from = (const void *)address;

	if (address + MAX_ERRNO <= 2 * MAX_ERRNO)
		return -1;
	if (is_user_address(address))
		return string ? bpf_probe_read_user_str(to, size, from) :
				bpf_probe_read_user(to, size, from);
	return string ? bpf_probe_read_kernel_str(to, size, from) :
			bpf_probe_read_kernel(to, size, from);
}

static __always_inline long read_name(char *to, __u64 pointer, enum fetch_kind kind)
{
	if (kind == FETCH_DENTRY) {
		const struct super_block *file_system =
			BPF_CORE_READ((struct dentry *)pointer, d_sb);

		if ((__u64)BPF_CORE_READ(file_system, s_root) == pointer)
			return read_root_name(to, file_system);
		pointer = read_pointer(pointer, struct dentry, d_name.name);
	} else if (kind == FETCH_FILENAME) {
		pointer = (__u64)BPF_CORE_READ((struct filename *)pointer, name);
	}
	return read_memory(to, STRING_SIZE, pointer, true);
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

/* From a dentry up to the root of the running task, as d_path() goes. */
struct path_walk {
	char *to;
	__u64 dentry, mount;
	__u64 root_dentry, root_mount;
	__u32 size, room;
	__u32 end; /* enum path_end */
};

static long take_component(__u32 round, struct path_walk *walk)
{
	__u64 dentry = walk->dentry, mount = walk->mount;
	__u64 inner = mount + bpf_core_field_offset(struct mount, mnt);

	if (dentry == walk->root_dentry && inner == walk->root_mount) {
		walk->end = PATH_AT_ROOT;
		return 1;
	}
	if (dentry == read_pointer(inner, struct vfsmount, mnt_root)) {
		walk->dentry = read_pointer(mount, struct mount, mnt_mountpoint);
		walk->mount = read_pointer(mount, struct mount, mnt_parent);
		walk->end = walk->mount == mount ? PATH_AT_ROOT : PATH_CUT;
		return walk->end;
	}

	__u64 size = walk->size, left = walk->room - size;

	left = left < NAME_SIZE ? left : NAME_SIZE;
	barrier_var(size);
	barrier_var(left);
	if (size >= PATH_SIZE || left < 2 || left > NAME_SIZE)
		return 1;

	long length = bpf_probe_read_kernel_str(
		walk->to + size, left, (void *)read_pointer(dentry, struct dentry, d_name.name));

	/* Only the last component is worth having in part. */
	if (length <= 0 || ((__u64)length == left && size))
		return 1;
	walk->size = size + length;
	walk->dentry = read_pointer(dentry, struct dentry, d_parent);
	walk->end = walk->dentry == dentry ? PATH_UNMOUNTED : PATH_CUT;
	return walk->end != PATH_CUT;
}

/* Each put_ function writes at record `at`, if it can, and returns the records that it used. */
__noinline int put_path(__u32 index, __u64 at, __u64 path, __u32 head, __u32 records)
{
	struct slot *slot = slot_at(index);
	struct record *record = slot ? record_with_room(slot, at, MOST_STRING_RECORDS) : NULL;
	__u64 root = read_pointer(bpf_get_current_task(), struct task_struct, fs) +
		     bpf_core_field_offset(struct fs_struct, root);
	__u32 room = (records - 1) * sizeof(*record);

	if (!record)
		return 0;

	struct path_walk walk = {
		.to = (char *)(record + 1),
		.dentry = read_pointer(path, struct path, dentry),
		.mount = read_pointer(path, struct path, mnt) -
			 bpf_core_field_offset(struct mount, mnt),
		.root_dentry = read_pointer(root, struct path, dentry),
		.root_mount = read_pointer(root, struct path, mnt),
		.room = room < PATH_SIZE ? room : PATH_SIZE,
	};

	if (!walk.dentry)
		return 0;
	bpf_loop(MOST_PATH_STEPS, take_component, &walk, 0);
	/* The dentry of a pipe has no name. */
	if (walk.end == PATH_UNMOUNTED && walk.size == 1)
		walk.size = read_root_name((char *)(record + 1),
					   (void *)read_pointer(walk.dentry, struct dentry, d_sb));
	if (!walk.size && walk.end != PATH_AT_ROOT)
		return 0;
	record->value = walk.end;
	return end_payload(record, head | record_head(0, DETAIL_PATH), walk.size);
}

/* Returns where the piece ends in the payload, or 0 after the last, or -1. */
__noinline int put_piece(__u32 index, __u64 at, __u64 pointer, __u64 recipe, __u64 number)
{
	struct slot *slot = slot_at(index);
	struct record *record = slot ? record_with_room(slot, at, MOST_STRING_RECORDS) : NULL;

	if (!record || recipe >= FETCH_KINDS - FETCH_RECIPE || number >= RECIPE_PIECES)
		return -1;

	const volatile struct recipe_piece *piece = &recipes.of[recipe][number];
	__u64 base =
		piece->via ? read_word(pointer + piece->via - 1, config.direct_loads) : pointer;
	__u32 to = piece->to % STRING_SIZE, size = piece->size % STRING_SIZE;
	char *payload = (char *)(record + 1);

	if (!size)
		return 0;
	if (piece->plus)
		base += (__u16)read_word(pointer + piece->plus - 1, config.direct_loads);
	return read_memory(payload + to, size, base + piece->offset, false) < 0 ? -1 :
										  (int)(to + size);
}

/* Stops at the first piece that cannot be read. */
__noinline int put_pieces(__u32 index, __u64 at, __u64 pointer, __u32 head, __u32 kind)
{
	struct slot *slot = slot_at(index);
	struct record *record = slot ? record_with_room(slot, at, MOST_STRING_RECORDS) : NULL;
	int size = 0;

	for (__u32 number = 0; number < RECIPE_PIECES; number++) {
		int end = put_piece(index, at, pointer, kind - FETCH_RECIPE, number);

		if (end <= 0)
			break;
		size = end;
	}
	if (!record || !size)
		return 0;
	record->value = kind;
	return end_payload(record, head | record_head(0, DETAIL_PIECES), size);
}

/* `request` has the kind in its low byte, and above that the records that it may take. */
__noinline int put_string(__u32 index, __u64 at, __u64 pointer, __u32 request, __u32 arg)
{
	struct slot *slot = slot_at(index);
	struct record *record = slot ? record_with_room(slot, at, MOST_STRING_RECORDS) : NULL;
	__u32 head = arg << TAG_FUNCTION_SHIFT, kind = request & 0xff;

	if (!record || !pointer || errno_in(pointer, ~0ULL))
		return 0;
	if (kind >= FETCH_RECIPE)
		return put_pieces(index, at, pointer, head, kind);
	if (kind == FETCH_FILE)
		pointer += bpf_core_field_offset(struct file, f_path);
	if (kind == FETCH_FILE || kind == FETCH_PATH)
		return put_path(index, at, pointer, head, request >> 8);

	long size = read_name((char *)(record + 1), pointer, kind);

	return size > 0 ? end_payload(record, head | record_head(0, DETAIL_STRING), size) : 0;
}

static __always_inline __u32 fetch_kind_at(__u32 fetch, __u32 arg)
{
	return fetch >> (arg * FETCH_BITS) & (FETCH_KINDS - 1);
}

/* Follows up the arguments at record `args_at`. The agent asks for no more than MAX_STRINGS. */
__noinline int put_strings(__u32 index, __u64 args_at, __u64 at, __u32 fetch)
{
	const struct slot *slot = slot_at(index);

	if (!slot || args_at > BATCH_RECORDS - MOST_ARG_RECORDS)
		return 0;

	const __u64 *args = (const __u64 *)&slot->batch.records[args_at + 1];
	__u64 start = at;
	__u32 count = 0;

	/* Without a branch, so that the verifier has one path to follow. */
	for (__u32 arg = 0; arg < FETCH_ARGS; arg++)
		count += (fetch_kind_at(fetch, arg) + FETCH_KINDS - 1) / FETCH_KINDS;

	__u32 share = STRING_ROOM / (count ?: 1) << 8;

	for (__u32 arg = 0; arg < FETCH_ARGS; arg++) {
		if (fetch_kind_at(fetch, arg) != FETCH_NOTHING)
			at += put_string(index, at, args[arg], share | fetch_kind_at(fetch, arg),
					 arg);
	}
	return at - start;
}

/* Returns how many words there are. With FETCH_SYSCALL, they are the system call's own. */
static __always_inline __u64 read_args(void *ctx, bool kprobe, __u64 *args, __u32 fetch)
{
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
	if (!(fetch & FETCH_SYSCALL))
		return words;
	syscall_args((const struct pt_regs *)args[0], args);
	return SYSCALL_ARGS;
}

static __always_inline __u32 put_args(void *ctx, bool kprobe, struct slot *slot, __u32 index,
				      __u64 at, __u32 fetch)
{
	struct record *record = record_with_room(slot, at, MOST_ARG_RECORDS);

	if (!record)
		return 0;

	__u64 words = read_args(ctx, kprobe, (__u64 *)(record + 1),
				options.strings ? fetch : fetch & FETCH_STACK_ARGS);
	__u32 used = end_payload(record, record_head(0, DETAIL_ARGS), words * sizeof(__u64));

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

/* Whether reading values can make the kernel call traceable functions: in a fault, or to unwind. */
static __always_inline bool values_make_calls(void)
{
	return options.strings || options.stacks || config.verdicts.evaluates;
}

/* Until end_fetching(), such calls are known as ours. `count` is the probed code's. */
static __always_inline void begin_fetching(struct slot *slot, __u64 frame, __u32 count)
{
	if (!values_make_calls())
		return;
	/* The calls of a helper run under this program's share of the count too. */
	slot->fetch_count = (count + loaded(LOADED_PREEMPT_SHARE)) & PREEMPT_COUNT_BITS;
	slot->fetch_addr = frame;
}

static __always_inline void end_fetching(struct slot *slot)
{
	if (values_make_calls())
		slot->fetch_addr = 0;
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
