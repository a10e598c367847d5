// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Programs that measure the running kernel before tracing starts. */
#include <arch.h>

#include "abi.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct probe_results results = {};

/* Run by the agent, to learn how the kernel sees it. */
SEC("raw_tp")
int identify(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pid *pid = task->thread_pid;
	const struct upid *upid = upid_at(pid, pid->level);

	results.pid_level = pid->level;
	results.pid_namespace = (__u64)BPF_CORE_READ(upid, ns);
	results.agent_pid = task->tgid;
	results.stack_room = address_of((void *)bpf_task_pt_regs(task)) - address_of(task->stack);
	results.now = bpf_ktime_get_ns();
	return 0;
}

/* Run by the agent with an address and a size. */
SEC("raw_tp")
int peek(const __u64 *args)
{
	__u64 size = args[1];

	return size > PEEK_SIZE || bpf_probe_read_kernel(results.peeked, size, (void *)args[0]) < 0;
}

/* Run by the agent with the descriptor of a program. */
SEC("raw_tp")
int find_counters(const __u64 *args)
{
	struct task_struct *agent = (void *)bpf_get_current_task();
	struct file **files = BPF_CORE_READ(agent, files, fdt, fd);
	struct file *file = (void *)read_word((__u64)(files + args[0]), false);
	struct bpf_prog *program = BPF_CORE_READ(file, private_data);
	__u64 statistics = (__u64)BPF_CORE_READ(program, stats);

	results.guard = (__u64)BPF_CORE_READ(program, active);
	results.misses = statistics + bpf_core_field_offset(struct bpf_prog_stats, misses);
	return !statistics || !results.guard;
}

SEC("raw_tp/hrtimer_expire_entry")
int sample_interrupt(void *ctx)
{
	__sync_fetch_and_or(&results.irq_bits, preempt_count());
	return 0;
}

/* An exit program sees the same trampoline frame as an entry program. */
SEC("fexit/" SYSCALL_PREFIX "getpgid")
int sample_call_site(void *ctx)
{
	if (bpf_get_current_pid_tgid() >> 32 == results.agent_pid) {
		results.site = trampoline_call_site(ctx, trampoline_frame(ctx), false);
		bpf_get_stack(ctx, results.unwound, sizeof(results.unwound), 0);
	}
	return 0;
}
