/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Chooses the lane for a call, and holds it against preemption and interrupts.
 *
 * The stack decides, not the preempt count: addresses compare only within one stack, and the kernel
 * changes stacks and counts at different moments.
 */
#pragma once

#include "identity.h"
#include "lane.h"
#include "values.h"

#define PREEMPT_COUNT_BITS 0x7fffffff /* all but the need to reschedule */
#define SOFTIRQ_SERVING 0x100
#define SOFTIRQ_DISABLED 0xfe00

/* A lane that this program has marked busy. */
struct hold {
	struct cpu_state *cpu;
	struct slot *slot;
	__u32 index;
	__u32 lane;
	__u32 outer_depth; /* of the calls that this lane interrupts */
};

static __always_inline __u32 state_digest(__u32 count)
{
	if (__builtin_expect(!(count & PREEMPT_COUNT_BITS & ~STATE_PREEMPT_DEPTH), true))
		return count & STATE_PREEMPT_DEPTH;
	return (count & 0xf0 ? STATE_PREEMPT_DEPTH : count & STATE_PREEMPT_DEPTH) |
	       (count & SOFTIRQ_DISABLED ? STATE_BH_OFF : 0) |
	       (count & SOFTIRQ_SERVING ? STATE_SOFTIRQ : 0) |
	       (count & config.hardirq_mask ? STATE_HARDIRQ : 0) |
	       (count & config.nmi_mask ? STATE_NMI : 0);
}

/* Code in lane `lane` is running, so any frames in the lanes above it have lost their exits. */
__noinline int clear_lanes_above(__u32 lane)
{
	struct cpu_state *cpu = this_cpu();

#pragma unroll
	for (__u32 above = LANES - 1; above > 0; above--) {
		if (above <= lane || !cpu->open[above] || cpu->busy[above])
			continue;

		__u32 index = NESTED_SLOT(bpf_get_smp_processor_id(), above);
		struct slot *slot = slot_at(index);

		if (!slot)
			continue;
		cpu->busy[above] = true;
		ordered();
		lane_clear(slot, index, RECORD_UNWIND);
		lane_flush(index);
		cpu->open[above] = false;
		ordered();
		cpu->busy[above] = false;
	}
	return 0;
}

#define HIDDEN_DEPTH 0x10000

/* A lane's depth; at least HIDDEN_DEPTH if it hides whatever interrupts it. */
__noinline int visible_depth(__u32 index)
{
	const struct slot *slot = slot_at(index);

	if (!slot)
		return 0;
	return slot->hidden ? HIDDEN_DEPTH : slot->depth;
}

/* Says whose calls a nested lane is about to take. */
__noinline int label_nested_lane(__u32 index, __u32 lane, __u64 frame)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = this_cpu();
	struct slot *slot = slot_at(index);

	if (!slot || slot->depth)
		return 0;

	struct batch *batch = &slot->batch;
	__u32 host = address_of(task) == cpu->task ? cpu->slot : cpu->left_slot;

	batch->slot = index;
	batch->cpu = bpf_get_smp_processor_id();
	batch->lane = lane;
	batch->irq_stack = frame - address_of(task->stack) >= config.stack_size;
	batch->host = host != NO_SLOT ? host : NESTED_SLOT(batch->cpu, 1);
	batch_set_task(batch, task);
	return 0;
}

/* Whether a call is made by a program of ours in that slot, rather than interrupting it. */
__noinline int is_own_call(__u32 index, __u32 addr, __u32 count)
{
	const struct slot *slot = slot_at(index);

	return slot && slot->fetch_addr && slot->fetch_addr - addr < config.stack_size &&
	       slot->fetch_count == (count & PREEMPT_COUNT_BITS);
}

#define NO_LANE (-1)
#define NO_LANE_NO_SLOT (-2)

/*
 * The general case of lane_hold(). Returns outer_depth * LANES + lane with that lane marked busy,
 * or a NO_LANE value.
 */
__noinline int hold_any_lane(__u64 frame, __u32 kprobe)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = this_cpu();
	bool leaving = address_of(task) != cpu->task;

	if (!(leaving ? cpu->left_traced : cpu->traced))
		return NO_LANE;
	if (!leaving && !cpu->busy[0] && frame - address_of(task->stack) < config.stack_size) {
		clear_lanes_above(0);
		cpu->busy[0] = true;
		return 0;
	}

	/* A call that interrupts one of our programs moves up to a lane that is free. */
	__u32 count = preempt_count() - kprobe;
	__u32 lane = count & config.nmi_mask ? 3 : count & config.hardirq_mask ? 2 : 1;
	__u32 base = NESTED_SLOT(bpf_get_smp_processor_id(), 0);

	if (values_make_calls() &&
	    (is_own_call(cpu->slot, frame, count) || is_own_call(base + lane, frame, count)))
		return NO_LANE;
	if (lane == 1 && cpu->busy[1])
		lane = 2;
	if (lane == 2 && cpu->busy[2])
		lane = 3;
	if (lane == 3 && cpu->busy[3])
		return NO_LANE_NO_SLOT;

	__u32 outer_depth = leaving ? cpu->left_depth : visible_depth(cpu->slot);

	if (lane > 1)
		outer_depth += visible_depth(base + 1);
	if (lane > 2)
		outer_depth += visible_depth(base + 2);
	if (outer_depth >= HIDDEN_DEPTH)
		return NO_LANE;

	clear_lanes_above(lane);
	cpu->busy[lane & (LANES - 1)] = true;
	ordered();
	label_nested_lane(base + lane, lane, frame);
	return outer_depth * LANES + lane;
}

/* A nested lane sends its batch as soon as its outermost call returns. */
__noinline int release_nested_lane(__u32 index, __u32 lane)
{
	struct cpu_state *cpu = this_cpu();
	const struct slot *slot = slot_at(index);

	if (!slot)
		return 0;
	if (!slot->depth)
		lane_flush(index);
	lane &= LANES - 1;
	cpu->open[lane] = slot->depth || slot->hidden;
	ordered();
	cpu->busy[lane] = false;
	return 0;
}

static __always_inline void lane_release(const struct hold *hold)
{
	ordered();
	if (hold->lane == 0)
		hold->cpu->busy[0] = false;
	else
		release_nested_lane(hold->index, hold->lane);
}

enum hold_result { HELD, NOT_TRACED, NO_SLOT_LEFT };

/* Finds the lane for a call whose frame is at `frame`. After HELD, call lane_release(). */
static __always_inline enum hold_result lane_hold(struct hold *hold, struct cpu_state *cpu,
						  __u64 frame, bool kprobe)
{
	*hold = (struct hold){ .cpu = cpu };
	if (frame - cpu->stack < config.stack_size && !cpu->lanes_in_use) {
		cpu->busy[0] = true;
	} else {
		int found = hold_any_lane(frame, kprobe);

		if (found < 0)
			return found == NO_LANE_NO_SLOT && state.recording.ready ? NO_SLOT_LEFT :
										   NOT_TRACED;
		hold->lane = (__u32)found % LANES;
		hold->outer_depth = (__u32)found / LANES;
	}
	/* Until the lane was busy, a task switch could still have given its slot away. */
	ordered();
	hold->index = hold->lane ? NESTED_SLOT(bpf_get_smp_processor_id(), hold->lane) : cpu->slot;
	hold->slot = slot_at(hold->index);
	if (hold->slot && hold->index != NO_SLOT && state.recording.ready)
		return HELD;
	lane_release(hold);
	return state.recording.ready ? NO_SLOT_LEFT : NOT_TRACED;
}
