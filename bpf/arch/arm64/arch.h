/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the BPF programs know of arm64: the preempt count, registers and trampoline frames.
 *
 * ftrace's hook comes before a function signs its return address, so the ones here are plain.
 */
#pragma once

#include "instructions.h"

#define REGISTER_ARGS 8
#define PREEMPT_COUNT_BITS 0xffffffff

#define FRAME_POINTER 29
#define LINK_REGISTER 30

/*
 * Other CPUs may see stores in any order, and BPF has no fence. But an exchange is fully ordered
 * whatever its address: the JIT emits swpal, or a loop and then dmb ish.
 */
static __always_inline void smp_wmb(void)
{
	__u64 unused = 0;

	barrier();
	__sync_lock_test_and_set((volatile __u64 *)&unused, 0);
	barrier();
}

static __always_inline __u32 arch_preempt_count(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return task->thread_info.preempt.count;
}

/*
 * The frame pointer of the trampoline that runs this program. Between it and `ctx` lie the
 * arguments, the return value once an exit program is attached, x19, x20 and padding to 16 bytes.
 */
static __always_inline __u64 trampoline_frame(void *ctx)
{
	return (address_of(ctx) + 8 * (bpf_get_func_arg_cnt(ctx) + 3) + 15) & -16ULL;
}

/* Above its own frame record, a trampoline makes one for the traced function's caller. */
static __always_inline __u64 trampoline_call_site(void *ctx, __u64 frame, bool direct)
{
	return read_word(frame + 24, direct);
}

/* The caller's frame pointer; in a tail call, that of the parent's trampoline. */
static __always_inline __u64 trampoline_outer_frame(__u64 frame, bool direct)
{
	return read_word(frame + 16, direct);
}

/* The first word that the function may use. Its caller's frame begins at the stack pointer. */
static __always_inline __u64 kprobe_frame(const struct pt_regs *regs)
{
	return regs->sp - 8;
}

static __always_inline __u64 kprobe_call_site(const struct pt_regs *regs, __u64 frame, bool direct)
{
	return regs->regs[LINK_REGISTER];
}

/*
 * An address on the stack that a session's exit runs on; `entry` is the low half of kprobe_frame().
 * return_to_handler leaves regs->sp unset, and `regs` is a per-CPU copy. The caller's frame pointer
 * alone would mislead for the first function on an interrupt's stack.
 */
static __always_inline __u64 session_exit_frame(const struct pt_regs *regs, __u32 entry)
{
	return regs->regs[FRAME_POINTER] >> 32 << 32 | entry;
}

/* Only rethook gives a stack pointer at a return, and arm64 had no fprobe while that was used. */
static __always_inline __u64 kprobe_return_frame(const struct pt_regs *regs)
{
	return kprobe_frame(regs);
}

static __always_inline __u64 kprobe_outer_frame(const struct pt_regs *regs)
{
	return regs->regs[FRAME_POINTER];
}

static __always_inline __u64 kprobe_retval(const struct pt_regs *regs)
{
	return regs->regs[0];
}

/* The first eight arguments are in registers; the rest begin at the stack pointer. */
static __always_inline void kprobe_args(const struct pt_regs *regs, __u64 *args, bool on_stack)
{
	args[0] = regs->regs[0];
	args[1] = regs->regs[1];
	args[2] = regs->regs[2];
	args[3] = regs->regs[3];
	args[4] = regs->regs[4];
	args[5] = regs->regs[5];
	args[6] = regs->regs[6];
	args[7] = regs->regs[7];
	if (on_stack)
		bpf_probe_read_kernel(&args[REGISTER_ARGS], 8 * (MAX_ARG_WORDS - REGISTER_ARGS),
				      (void *)regs->sp);
}

/* `user` is what a system call's entry point gets: the registers of user space. */
static __always_inline void syscall_args(const struct pt_regs *user, __u64 *args)
{
	bpf_core_read(args, 8 * SYSCALL_ARGS, &user->regs);
}

/* The top byte may hold a tag. */
static __always_inline bool is_user_address(__u64 address)
{
	return !(address >> 55 & 1);
}
