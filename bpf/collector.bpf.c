// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The programs that run on entry to and exit from traced functions: a fast path, or else call.h. */
#include "call.h"
#include "modules.h"
#include "scheduler.h"
#include "session.h"
#include "slot_fast.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

static __always_inline __u32 own_tag(void *ctx)
{
	return loaded(LOADED_TAG) ?: (__u32)bpf_get_attach_cookie(ctx);
}

/* False if no traced task runs here, or if `place` lies beneath a root that was rejected. */
#define is_watched(cpu, place)          \
	((cpu)->watched == WATCH_ALL || \
	 ((cpu)->watched == WATCH_MUTED && (place) - (cpu)->stack >= (cpu)->muted))

/* False too if an earlier copy has handled this entry or exit. */
static __always_inline bool has_work(void *ctx, struct cpu_state *cpu)
{
	if (!is_watched(cpu, address_of(ctx)))
		return false;

	__u32 program_id = loaded(LOADED_PROGRAM_ID);

	return !program_id || !is_repeat(&cpu->last_run, address_of(ctx), program_id);
}

/* Left to itself, the compiler works the address out again at each use. */
static __always_inline struct cpu_state *this_cpu_once(void)
{
	struct cpu_state *cpu = this_cpu();

	barrier_var(cpu);
	return cpu;
}

/* As level_hold(), but only for level 0. Returns NULL, and holds nothing, for any other. */
static __always_inline struct slot *hold_task_level(struct cpu_state *cpu, __u64 frame)
{
	if (cpu->levels_in_use)
		return NULL;
	cpu->busy[0] = true;
	barrier();

	/* `stack` is 0 unless the task is traced and has a slot. */
	struct slot *slot = (frame & -FAST_PATH_STACK_SIZE) == cpu->stack && state.recording.ready ?
				    bpf_map_lookup_elem(&slots, &cpu->slot) :
				    NULL;

	if (!slot)
		cpu->busy[0] = false;
	return slot;
}

static __always_inline enum fast_verdict enter_fast(void *ctx, bool kprobe, struct cpu_state *cpu,
						    __u64 frame, __u64 *call_id)
{
	__u32 tag = own_tag(ctx);
	struct slot *slot = hold_task_level(cpu, frame);

	if (!slot)
		return FAST_UNUSUAL;

	enum fast_verdict verdict = slot_fast_entry(slot, frame, tag);

	if (verdict == FAST_RECORD) {
		__u32 head = record_head(tag, RECORD_ENTRY) | state_digest(preempt_count());
		__u64 site = call_site(ctx, kprobe, frame);

		*call_id = make_call_id(frame, tag);
		if (site >= config.text_size || !slot_fast_push(slot, frame, tag, head, site))
			verdict = FAST_UNUSUAL;
		else if (!kprobe && (loaded(LOADED_PROGRAM_ID) & TAG_COPY_MASK))
			__sync_fetch_and_add(&cpu->rescued, 1);
		else if (kprobe && slot->depth == 1)
			note_graph_edge(false);
	}
	smp_wmb();
	cpu->busy[0] = false;
	return verdict;
}

static __always_inline enum fast_verdict leave_fast(bool kprobe, struct cpu_state *cpu, __u64 frame,
						    __u32 addr, __u32 tag)
{
	struct slot *slot = hold_task_level(cpu, frame);

	if (!slot)
		return FAST_UNUSUAL;

	enum fast_verdict verdict = slot_fast_exit(slot, addr, tag);

	if (verdict == FAST_RECORD && !slot_fast_pop(slot, record_head(tag, RECORD_EXIT)))
		verdict = FAST_UNUSUAL;
	else if (verdict == FAST_RECORD && !kprobe)
		slot_fast_send_early(slot, loaded(LOADED_PROGRAM_ID));
	else if (verdict == FAST_RECORD && !slot->depth)
		note_graph_edge(true);
	smp_wmb();
	cpu->busy[0] = false;
	return verdict;
}

/* Out of line, so that the fast paths keep their registers and need no stack. */
static __noinline void enter_trampoline(void *ctx)
{
	__u64 call_id;

	enter(ctx, false, this_cpu(), trampoline_frame(ctx), &call_id);
}

static __noinline void leave_trampoline(void *ctx)
{
	__u64 frame = trampoline_frame(ctx);

	leave(ctx, false, this_cpu(), frame, make_call_id(frame, bpf_get_attach_cookie(ctx)));
}

static __noinline int enter_kprobe(struct pt_regs *regs, __u64 *call_id)
{
	return enter(regs, true, this_cpu(), kprobe_frame(regs), call_id);
}

static __noinline void leave_kprobe(struct pt_regs *regs, __u64 frame, __u64 call_id)
{
	leave(regs, true, this_cpu(), frame, call_id);
}

/* Returns whether the exit is wanted, and if so sets `*call_id`. */
static __always_inline bool kprobe_entry(struct pt_regs *regs, struct cpu_state *cpu,
					 __u64 *call_id)
{
	enum fast_verdict verdict =
		config.fast_path ? enter_fast(regs, true, cpu, kprobe_frame(regs), call_id) :
				   FAST_UNUSUAL;

	return verdict == FAST_UNUSUAL ? enter_kprobe(regs, call_id) : verdict == FAST_RECORD;
}

static __always_inline void kprobe_exit(struct pt_regs *regs, struct cpu_state *cpu, __u64 frame,
					__u64 call_id)
{
	if (!config.fast_path ||
	    leave_fast(true, cpu, frame, call_id >> 32, call_id) == FAST_UNUSUAL)
		leave_kprobe(regs, frame, call_id);
}

SEC("bpfgraph/entry")
int on_entry(void *ctx)
{
	if (has_work(ctx, this_cpu()))
		enter_trampoline(ctx);
	return 0;
}

SEC("bpfgraph/exit")
int on_exit(void *ctx)
{
	if (has_work(ctx, this_cpu()))
		leave_trampoline(ctx);
	return 0;
}

/* With `config.fast_path`, the agent loads these two in their place. */
SEC("bpfgraph/entry")
int on_fast_entry(void *ctx)
{
	struct cpu_state *cpu = this_cpu_once();
	__u64 call_id;

	if (has_work(ctx, cpu) &&
	    enter_fast(ctx, false, cpu, trampoline_frame(ctx), &call_id) == FAST_UNUSUAL)
		enter_trampoline(ctx);
	return 0;
}

SEC("bpfgraph/exit")
int on_fast_exit(void *ctx)
{
	struct cpu_state *cpu = this_cpu_once();

	if (!has_work(ctx, cpu))
		return 0;

	__u32 tag = own_tag(ctx);
	__u64 frame = trampoline_frame(ctx);

	if (leave_fast(false, cpu, frame, frame, tag) == FAST_UNUSUAL)
		leave_trampoline(ctx);
	return 0;
}

/* A kprobe session runs for the entry and, unless that returns 1, again for the exit. */
SEC("bpfgraph/session")
int on_session(struct pt_regs *regs)
{
	struct cpu_state *cpu = this_cpu_once();

	if (!cpu->watched)
		return 1;
	if (!session_is_return(regs))
		return !is_watched(cpu, kprobe_frame(regs)) ||
		       !kprobe_entry(regs, cpu, session_cookie(regs));

	const __u64 *call_id = session_cookie(regs);

	kprobe_exit(regs, cpu, session_exit_frame(regs, *call_id >> 32), *call_id);
	return 0;
}

/* Without sessions, entries and returns have a link each, and every call's return is hooked. */
SEC("bpfgraph/kprobe_entry")
int on_kprobe_entry(struct pt_regs *regs)
{
	struct cpu_state *cpu = this_cpu_once();
	__u64 call_id;

	if (is_watched(cpu, kprobe_frame(regs)))
		kprobe_entry(regs, cpu, &call_id);
	return 0;
}

SEC("bpfgraph/kprobe_exit")
int on_kprobe_exit(struct pt_regs *regs)
{
	struct cpu_state *cpu = this_cpu_once();
	__u64 frame = kprobe_return_frame(regs);

	if (is_watched(cpu, frame))
		kprobe_exit(regs, cpu, frame, make_call_id(frame, bpf_get_attach_cookie(regs)));
	return 0;
}

/* Run by the agent, for a root that is still running and that it wants to see. */
SEC("raw_tp")
int release_root(const __u64 *args)
{
	return hold_release(args[0]);
}

/* On a branch inside a function, to tell which of several tests refused a call. */
SEC("kprobe")
int on_branch(struct pt_regs *regs)
{
	const struct cpu_state *cpu = this_cpu();
	struct slot *slot = slot_at(cpu->slot);

	if (slot && kprobe_frame(regs) - cpu->stack < config.stack_size)
		slot->branch = bpf_get_attach_cookie(regs);
	return 0;
}

/* The agent's own calls would have each snapshot ask for the next. */
static __always_inline int note_trigger(void)
{
	if (!state.recording.ready ||
	    (is_agent(bpf_get_current_task_btf()) &&
	     !(raw_preempt_count() & (SOFTIRQ_SERVING | config.hardirq_mask | config.nmi_mask))))
		return 0;
	__sync_fetch_and_add(&state.triggers, 1);
	if (!state.triggered_at)
		state.triggered_at = bpf_ktime_get_ns();
	return 0;
}

SEC("bpfgraph/trigger")
int on_trigger(void *ctx)
{
	return note_trigger();
}

SEC("bpfgraph/kprobe_trigger")
int on_kprobe_trigger(struct pt_regs *regs)
{
	return note_trigger();
}

/* The interrupt is still in the preempt count here, unlike in what this function calls. */
SEC("fentry/irq_exit_rcu")
int on_interrupt(void *ctx)
{
	count_skipped_interrupt();
	return 0;
}

SEC("raw_tp/nmi_handler")
int on_nmi(void *ctx)
{
	count_skipped_interrupt();
	return 0;
}
