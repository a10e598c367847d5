/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the BPF programs know of x86-64: the preempt count, registers and trampoline frames. */
#pragma once

#include "instructions.h"

#define REGISTER_ARGS 6
#define PREEMPT_COUNT_BITS 0x7fffffff /* all but PREEMPT_NEED_RESCHED */

/* Other CPUs see stores in program order, so only the compiler has to be held back. */
#define smp_wmb() barrier()

extern const int __preempt_count __ksym __weak;
extern const struct pcpu_hot pcpu_hot __ksym __weak;

/* It was in pcpu_hot from 64701838bf05 ("x86/percpu: Move preempt_count next to current_task"). */
static __always_inline __u32 arch_preempt_count(void)
{
	if (bpf_core_type_exists(struct pcpu_hot))
		return ((struct pcpu_hot *)bpf_this_cpu_ptr(&pcpu_hot))->preempt_count;
	return *(int *)bpf_this_cpu_ptr(&__preempt_count);
}

/*
 * The frame pointer of the trampoline that runs this program. Between it and `ctx` lie the
 * arguments and, once an exit program is attached, the return value.
 */
static __always_inline __u64 trampoline_frame(void *ctx)
{
	return address_of(ctx) + 8 * (bpf_get_func_arg_cnt(ctx) + 1);
}

/* The hook is 5 bytes into the function, or 9 after an endbr64. */
static __always_inline bool is_call_from_hook(void *ctx, __u64 return_address)
{
	return ((return_address - bpf_get_func_ip(ctx) - 5) & ~4ULL) == 0;
}

/* The traced function's return address. If the hook called the trampoline, its own lies on top. */
static __always_inline __u64 trampoline_call_site(void *ctx, __u64 frame, bool direct)
{
	if (direct) {
		const __u64 *words = direct_words(frame + 8);
		__u64 site = words[0];

		return is_call_from_hook(ctx, site) ? words[1] : site;
	}

	__u64 words[2];

	bpf_probe_read_kernel(words, sizeof(words), (void *)(frame + 8));
	return is_call_from_hook(ctx, words[0]) ? words[1] : words[0];
}

/* The caller's frame pointer; in a tail call, that of the parent's trampoline. */
static __always_inline __u64 trampoline_outer_frame(__u64 frame, bool direct)
{
	return read_word(frame, direct);
}

/* On entry to a function, the stack pointer is where the return address lies. */
static __always_inline __u64 kprobe_frame(const struct pt_regs *regs)
{
	return regs->sp;
}

static __always_inline __u64 kprobe_call_site(const struct pt_regs *regs, __u64 frame, bool direct)
{
	return read_word(frame, direct);
}

/*
 * An address on the stack that a session's exit runs on. From 4346ba160409 ("fprobe: Rewrite fprobe
 * on function-graph tracer") to 6.17, regs->sp is unset there. The registers lie on that stack.
 */
static __always_inline __u64 session_exit_frame(const struct pt_regs *regs, __u32 entry)
{
	return address_of(regs);
}

/* What kprobe_frame() was at the entry, in a link for returns alone, once `ret` has run. */
static __always_inline __u64 kprobe_return_frame(const struct pt_regs *regs)
{
	return regs->sp - 8;
}

static __always_inline __u64 kprobe_outer_frame(const struct pt_regs *regs)
{
	return regs->bp;
}

static __always_inline __u64 kprobe_retval(const struct pt_regs *regs)
{
	return regs->ax;
}

/* The first six arguments are in registers; the rest follow the return address. */
static __always_inline void kprobe_args(const struct pt_regs *regs, __u64 *args, bool on_stack)
{
	args[0] = regs->di;
	args[1] = regs->si;
	args[2] = regs->dx;
	args[3] = regs->cx;
	args[4] = regs->r8;
	args[5] = regs->r9;
	if (on_stack)
		bpf_probe_read_kernel(&args[REGISTER_ARGS], 8 * (MAX_ARG_WORDS - REGISTER_ARGS),
				      (void *)(regs->sp + 8));
}

/* `user` is what a system call's entry point gets: the registers of user space. */
static __always_inline void syscall_args(const struct pt_regs *user, __u64 *args)
{
	bpf_core_read(&args[0], 8, &user->di);
	bpf_core_read(&args[1], 8, &user->si);
	bpf_core_read(&args[2], 8, &user->dx);
	bpf_core_read(&args[3], 8, &user->r10);
	bpf_core_read(&args[4], 8, &user->r8);
	bpf_core_read(&args[5], 8, &user->r9);
}

static __always_inline bool is_user_address(__u64 address)
{
	return (__s64)address >= 0;
}
