// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The programs that run on entry to and exit from traced functions: a fast path, or else call.h. */
#include "call.h"
#include "lane_fast.h"
#include "scheduler.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

static bool (*const session_is_return)(void *ctx) = (void *)CALL_SESSION_IS_RETURN;
static __u64 *(*const session_cookie)(void *ctx) = (void *)CALL_SESSION_COOKIE;

/* A constant of the loader's. The verifier knows it, and removes what it rules out. */
#define loaded(placeholder)                                               \
	({                                                                \
		__u32 value;                                              \
		asm volatile("%0 = %1" : "=w"(value) : "i"(placeholder)); \
		value;                                                    \
	})

static __always_inline __u32 own_tag(void *ctx)
{
	return loaded(LOADED_TAG) ?: (__u32)bpf_get_attach_cookie(ctx);
}

/* Whether this run of a trampoline's program has anything to look at. */
static __always_inline bool is_news(void *ctx, struct cpu_state *cpu)
{
	if (!cpu->watched)
		return false;

	__u32 stamp = loaded(LOADED_STAMP);

	return !stamp || !is_repeat(&cpu->handled, address_of(ctx), stamp);
}

/* Left to itself, the compiler works the address out again at each use. */
static __always_inline struct cpu_state *this_cpu_once(void)
{
	struct cpu_state *cpu = this_cpu();

	barrier_var(cpu);
	return cpu;
}

/* As lane_hold(), but only for the task's own lane. NULL if it holds nothing. */
static __always_inline struct slot *hold_task_lane(struct cpu_state *cpu, __u64 frame)
{
	if (cpu->lanes_in_use)
		return NULL;
	cpu->busy[0] = true;
	ordered();

	/* `stack` is 0 unless the task is traced and has a slot. */
	struct slot *slot = (frame & -PLAIN_STACK_SIZE) == cpu->stack && state.recording.ready ?
				    bpf_map_lookup_elem(&slots, &cpu->slot) :
				    NULL;

	if (!slot)
		cpu->busy[0] = false;
	return slot;
}

static __always_inline enum fast_verdict enter_fast(void *ctx, bool kprobe, struct cpu_state *cpu,
						    __u64 frame, __u64 *memo)
{
	__u32 tag = own_tag(ctx);
	struct slot *slot = hold_task_lane(cpu, frame);

	if (!slot)
		return FAST_UNUSUAL;

	enum fast_verdict verdict = lane_fast_entry(slot, frame, tag);

	if (verdict == FAST_RECORD) {
		__u32 head =
			record_head(tag, RECORD_ENTRY) | state_digest(preempt_count() - kprobe);
		__u32 site = call_site(ctx, kprobe, frame);

		*memo = make_memo(frame, tag);
		if (site >= config.text_end || !lane_fast_push(slot, frame, tag, head, site))
			verdict = FAST_UNUSUAL;
		else if (!kprobe && (loaded(LOADED_STAMP) & TAG_COPY_MASK))
			__sync_fetch_and_add(&cpu->rescued, 1);
	}
	ordered();
	cpu->busy[0] = false;
	return verdict;
}

static __always_inline enum fast_verdict leave_fast(bool kprobe, struct cpu_state *cpu, __u64 frame,
						    __u32 addr, __u32 tag)
{
	struct slot *slot = hold_task_lane(cpu, frame);

	if (!slot)
		return FAST_UNUSUAL;

	enum fast_verdict verdict = lane_fast_exit(slot, addr, tag);

	if (verdict == FAST_RECORD && !lane_fast_pop(slot, record_head(tag, RECORD_EXIT)))
		verdict = FAST_UNUSUAL;
	else if (verdict == FAST_RECORD && !kprobe)
		lane_fast_send_early(slot, loaded(LOADED_STAMP));
	ordered();
	cpu->busy[0] = false;
	return verdict;
}

/* Out of line, so that the fast paths keep their registers and need no stack. */
static __noinline void enter_trampoline(void *ctx)
{
	__u64 memo;

	enter(ctx, false, this_cpu(), trampoline_frame(ctx), &memo);
}

static __noinline void leave_trampoline(void *ctx)
{
	__u64 frame = trampoline_frame(ctx);

	leave(ctx, false, this_cpu(), frame, make_memo(frame, bpf_get_attach_cookie(ctx)));
}

static __noinline int enter_kprobe(struct pt_regs *regs)
{
	return enter(regs, true, this_cpu(), kprobe_frame(regs), session_cookie(regs));
}

static __noinline void leave_kprobe(struct pt_regs *regs)
{
	leave(regs, true, this_cpu(), kprobe_frame(regs), *session_cookie(regs));
}

SEC("bpfgraph/entry")
int on_entry(void *ctx)
{
	if (is_news(ctx, this_cpu()))
		enter_trampoline(ctx);
	return 0;
}

SEC("bpfgraph/exit")
int on_exit(void *ctx)
{
	if (is_news(ctx, this_cpu()))
		leave_trampoline(ctx);
	return 0;
}

/* With `config.plain`, the agent loads these two in their place. */
SEC("bpfgraph/entry")
int on_plain_entry(void *ctx)
{
	struct cpu_state *cpu = this_cpu_once();
	__u64 memo;

	if (is_news(ctx, cpu) &&
	    enter_fast(ctx, false, cpu, trampoline_frame(ctx), &memo) == FAST_UNUSUAL)
		enter_trampoline(ctx);
	return 0;
}

SEC("bpfgraph/exit")
int on_plain_exit(void *ctx)
{
	struct cpu_state *cpu = this_cpu_once();

	if (!is_news(ctx, cpu))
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

	__u64 *memo = session_cookie(regs);

	if (session_is_return(regs)) {
		if (!config.plain ||
		    leave_fast(true, cpu, kprobe_frame(regs), *memo >> 32, *memo) == FAST_UNUSUAL)
			leave_kprobe(regs);
		return 0;
	}

	enum fast_verdict verdict =
		config.plain ? enter_fast(regs, true, cpu, kprobe_frame(regs), memo) : FAST_UNUSUAL;

	if (verdict == FAST_UNUSUAL)
		return enter_kprobe(regs) ? 0 : 1;
	return verdict == FAST_RECORD ? 0 : 1;
}
