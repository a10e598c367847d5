/*
 * Stands in for bpf/arch/NAME/arch.h and for libbpf's headers, so that the BPF programs compile as
 * plain C. simulated_kernel.c defines what is only declared here.
 */
#pragma once

#include <stdlib.h>
#include <string.h>

/* CO-RE's attribute exists only for the BPF target. */
#define preserve_access_index annotate("")
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#include "vmlinux.h"
#pragma GCC diagnostic pop

#undef __always_inline
#define __always_inline inline
#define __noinline
#define __ksym
#define SEC(name)
#define __uint(name, value) int(*name)[value]
#define __type(name, type) __typeof__(type) *name
#define BPF_PROG(name, ...) name(__VA_ARGS__)

#define REGISTER_ARGS 6
#define PREEMPT_COUNT_BITS 0x7fffffff

/* A barrier marks a place where the order of stores matters, so an interrupt may land on each. */
static void interruptible(void);
#define barrier() interruptible()
#define smp_wmb() interruptible()
#define barrier_var(variable)

static __u32 loaded(__u32 placeholder);
static __u32 arch_preempt_count(void);
static __u64 return_address(__u64 frame);
static __u64 return_register(void);
static __u64 bpf_ktime_get_ns(void);
static __u64 bpf_get_attach_cookie(void *ctx);
static struct task_struct *bpf_get_current_task_btf(void);
static void *bpf_map_lookup_elem(const void *map, const void *key);
static long bpf_map_push_elem(const void *map, const __u32 *value, __u64 flags);
static long bpf_map_pop_elem(const void *map, __u32 *value);
static long bpf_ringbuf_output(void *ring, const void *data, __u64 size, __u64 flags);

static inline long copy_bytes(void *to, const void *from, size_t size)
{
	memcpy(to, from, size);
	return 0;
}

#define bpf_get_smp_processor_id() 0U
#define bpf_get_current_task() ((__u64)bpf_get_current_task_btf())
#define bpf_get_current_pid_tgid() \
	((__u64)bpf_get_current_task_btf()->tgid << 32 | bpf_get_current_task_btf()->pid)
#define bpf_probe_read_kernel(to, size, from) copy_bytes(to, from, size)
#define bpf_loop(count, body, context, flags)           \
	for (__u32 round = 0; round < (count); round++) \
		if (body(round, context))               \
	break

#define address_of(pointer) ((__u64)(pointer))
#define read_word(address, direct) (*(const __u64 *)(address))
#define bpf_rdonly_cast(pointer, type) (pointer)
#define bpf_core_field_offset(type, member) offsetof(type, member)
#define bpf_core_field_exists(member) true
#define BPF_CORE_READ(from, first, ...) (from)->first __VA_OPT__(->__VA_ARGS__)

/* A program's context is an address on a stack that does not exist, so nothing may read it. */
#define CONTEXT_SIZE 16
#define trampoline_frame(ctx) (address_of(ctx) + CONTEXT_SIZE)
#define kprobe_frame(regs) (address_of(regs) + CONTEXT_SIZE)
#define session_exit_frame(regs, entry) address_of(regs)
#define kprobe_return_frame(regs) kprobe_frame(regs)
#define trampoline_call_site(ctx, frame, direct) return_address(frame)
#define kprobe_call_site(regs, frame, direct) return_address(kprobe_frame(regs))
/* No call is a tail call, so the caller's frame pointer is no traced call's. */
#define trampoline_outer_frame(frame, direct) ((frame) + 8)
#define kprobe_outer_frame(regs) (kprobe_frame(regs) + 8)

/* Only values, modules, cgroups, statistics, renames and pid namespaces need these. */
static inline __u64 not_simulated(int ignored, ...)
{
	abort();
}

#define bpf_core_read_str(...) not_simulated(0, __VA_ARGS__)
#define bpf_get_current_ancestor_cgroup_id(...) not_simulated(0, __VA_ARGS__)
#define bpf_get_current_cgroup_id() not_simulated(0)
#define bpf_get_current_uid_gid() not_simulated(0)
#define bpf_probe_read_user(...) not_simulated(0, __VA_ARGS__)
#define bpf_get_func_arg_cnt(...) not_simulated(0, __VA_ARGS__)
#define bpf_get_func_ret(ctx, value) (*(value) = return_register())
#define bpf_get_stack(...) not_simulated(0, __VA_ARGS__)
#define bpf_map_update_elem(...) not_simulated(0, __VA_ARGS__)
#define bpf_probe_read_kernel_str(...) not_simulated(0, __VA_ARGS__)
#define bpf_probe_read_user_str(...) not_simulated(1, __VA_ARGS__)
#define bpf_send_signal_thread(...) not_simulated(0, __VA_ARGS__)
#define is_user_address(...) not_simulated(0, __VA_ARGS__)
#define kprobe_args(...) not_simulated(0, __VA_ARGS__)
#define kprobe_retval(regs) return_register()
#define syscall_args(...) not_simulated(0, __VA_ARGS__)
#define upid_at(...) ((const struct upid *)not_simulated(0, __VA_ARGS__))
