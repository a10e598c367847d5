// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Programs that measure the running kernel before tracing starts. */
#include "per_cpu.h"
#include "session.h"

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

static __always_inline struct file *agents_file(__u64 descriptor)
{
	struct task_struct *agent = (void *)bpf_get_current_task();
	struct file **files = BPF_CORE_READ(agent, files, fdt, fd);

	return (void *)read_word((__u64)(files + descriptor), false);
}

/* Run by the agent with the descriptor of a program. */
SEC("raw_tp")
int find_counters(const __u64 *args)
{
	struct file *file = agents_file(args[0]);
	struct bpf_prog *program = BPF_CORE_READ(file, private_data);
	__u64 statistics = (__u64)BPF_CORE_READ(program, stats);

	results.guard = (__u64)BPF_CORE_READ(program, active);
	results.misses = statistics + bpf_core_field_offset(struct bpf_prog_stats, misses);
	return !statistics || !results.guard;
}

/* Run by the agent with the descriptor of a file in /proc/sys. */
SEC("raw_tp")
int find_sysctl(const __u64 *args)
{
	struct file *file = agents_file(args[0]);
	struct proc_inode *inode = (void *)BPF_CORE_READ(file, f_inode) -
				   bpf_core_field_offset(struct proc_inode, vfs_inode);

	results.sysctl = (__u64)BPF_CORE_READ(inode, sysctl_entry, data);
	return 0;
}

/* Run by the agent with a per-CPU address. */
SEC("raw_tp")
int is_runqueue(const __u64 *args)
{
	struct rq *rq = (void *)(args[0] + find_per_cpu_offset());

	return (__u64)BPF_CORE_READ(rq, curr) == bpf_get_current_task();
}

static __always_inline __u32 preempt_count(void)
{
	return read_preempt_count(results.preempt_count + find_per_cpu_offset(), false);
}

SEC("bpfgraph/timer")
int sample_interrupt(void *ctx)
{
	__sync_fetch_and_or(&results.irq_bits, preempt_count());
	return 0;
}

/* The rest try each kind of link on a system call of the agent's, by the collector's methods. */
static __always_inline bool sample(struct trial_sample *to, void *ctx, __u64 frame, __u32 call,
				   __u64 value)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if ((__u32)task->tgid != results.agent_pid)
		return false;
	*to = (struct trial_sample){
		.runs = to->runs + 1,
		.preempt_count = preempt_count() & PREEMPT_COUNT_BITS,
		.call = call,
		.on_task_stack = frame - address_of(task->stack) < results.stack_room,
		.cookie = bpf_get_attach_cookie(ctx),
		.value = value,
	};
	return true;
}

static __always_inline void sample_entry(void *ctx, __u64 frame, __u64 site, __u64 first_argument)
{
	__u64 args[SYSCALL_ARGS];

	syscall_args((const struct pt_regs *)first_argument, args);
	if (sample(&results.trial.entry, ctx, frame, frame, args[0])) {
		results.trial.site = site;
		bpf_get_stack(ctx, results.trial.unwound, sizeof(results.trial.unwound), 0);
	}
}

SEC("bpfgraph/entry")
int try_entry(void *ctx)
{
	__u64 frame = trampoline_frame(ctx);

	sample_entry(ctx, frame, trampoline_call_site(ctx, frame, false),
		     read_word(address_of(ctx), false));
	return 0;
}

SEC("bpfgraph/exit")
int try_exit(void *ctx)
{
	__u64 frame = trampoline_frame(ctx), result = 0;

	bpf_get_func_ret(ctx, &result);
	sample(&results.trial.exit, ctx, frame, frame, result);
	return 0;
}

static __always_inline void sample_kprobe_entry(struct pt_regs *regs)
{
	__u64 frame = kprobe_frame(regs), args[MAX_ARG_WORDS];

	kprobe_args(regs, args, false);
	sample_entry(regs, frame, kprobe_call_site(regs, frame, false), args[0]);
}

SEC("bpfgraph/session")
int try_session(struct pt_regs *regs)
{
	__u64 *call = session_cookie(regs);

	if (session_is_return(regs)) {
		sample(&results.trial.exit, regs, session_exit_frame(regs, *call), *call,
		       kprobe_retval(regs));
	} else {
		*call = kprobe_frame(regs);
		sample_kprobe_entry(regs);
	}
	return 0;
}

SEC("bpfgraph/kprobe_entry")
int try_kprobe_entry(struct pt_regs *regs)
{
	sample_kprobe_entry(regs);
	return 0;
}

SEC("bpfgraph/kprobe_exit")
int try_kprobe_exit(struct pt_regs *regs)
{
	__u64 frame = kprobe_return_frame(regs);

	sample(&results.trial.exit, regs, frame, frame, kprobe_retval(regs));
	return 0;
}
