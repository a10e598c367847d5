/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Finds the context level of a call, and with that its slot. A program marks the level busy while
 * it writes there. One that interrupts it takes a higher level, and a task that is preempted
 * meanwhile takes its slot along.
 *
 * The stack that a call runs on decides, not the preempt count: addresses compare only within one
 * stack, and the kernel changes stacks and counts at different moments.
 */
#pragma once

#include "identity.h"
#include "slot.h"
#include "values.h"

#define SOFTIRQ_SERVING 0x100
#define SOFTIRQ_DISABLED 0xfe00

/* The level that this program has marked busy, and its slot. */
struct hold {
	struct cpu_state *cpu;
	struct slot *slot;
	__u32 index;
	__u32 level;
	__u32 outer_depth; /* of the calls that this level interrupts */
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

/* For each mention of a per-CPU variable, the verifier scans all of BTF. Rare paths share one. */
static __noinline __u32 shared_preempt_count(void)
{
	return preempt_count();
}

/* Code runs at `level`, so any frames at higher levels have lost their exits. */
__noinline int clear_levels_above(__u32 level)
{
	struct cpu_state *cpu = this_cpu();

#pragma unroll
	for (__u32 above = CONTEXT_LEVELS - 1; above > 0; above--) {
		if (above <= level || !cpu->open[above] || cpu->busy[above])
			continue;

		__u32 index = NESTED_SLOT(bpf_get_smp_processor_id(), above);
		struct slot *slot = slot_at(index);

		if (!slot)
			continue;
		cpu->busy[above] = true;
		barrier();
		slot_clear(slot, index, RECORD_UNWIND);
		slot_flush(index);
		cpu->open[above] = false;
		smp_wmb();
		cpu->busy[above] = false;
	}
	return 0;
}

#define HIDDEN_DEPTH 0x10000

/* A slot's depth, or HIDDEN_DEPTH inside a hidden call, which hides interrupts too. */
__noinline int visible_depth(__u32 index)
{
	const struct slot *slot = slot_at(index);

	if (!slot)
		return 0;
	return slot->hidden ? HIDDEN_DEPTH : slot->depth;
}

/* The root that an interrupt lies beneath is the lowest open call, or else will be its own. */
__noinline int find_holder(__u32 index, __u32 host, __u32 level)
{
	struct slot *slot = slot_at(index);
	__u32 holder = host;

	if (!slot)
		return 0;
	for (__u32 below = 1; below < CONTEXT_LEVELS && below <= level; below++) {
		if (holder == NO_SLOT || !visible_depth(holder))
			holder = index - level + below;
	}
	slot->holder = holder;
	if (!config.verdicts.holds)
		return 0;
	/* The note of a dropped batch is left. It must not be discarded with this root. */
	if (slot->batch.used)
		hold_release(holder);
	else
		slot->batch.stream = holder;
	return 0;
}

/* Writes into the batch of an interrupt's slot which task is being interrupted. */
__noinline int label_nested_slot(__u32 index, __u32 level, __u64 frame)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = this_cpu();
	struct slot *slot = slot_at(index);

	if (!slot || slot->depth)
		return 0;

	struct batch *batch = &slot->batch;
	__u32 host = address_of(task) == cpu->task ? cpu->slot : cpu->prev_slot;

	batch->slot = index;
	batch->cpu = bpf_get_smp_processor_id();
	batch->level = level;
	batch->irq_stack = frame - address_of(task->stack) >= config.stack_size;
	batch->host = host != NO_SLOT ? host : NESTED_SLOT(batch->cpu, 1);
	if (config.verdicts.any)
		find_holder(index, host, level);
	/* The verifier scans BTF for each pointer that is loaded from a task which it trusts. */
	if (config.direct_loads)
		task = bpf_rdonly_cast(task, bpf_core_type_id_kernel(struct task_struct));
	batch_set_task(batch, task);
	return 0;
}

/* Whether a call comes from a helper, while the program in that slot is fetching values. */
__noinline int is_own_call(__u32 index, __u32 addr, __u32 count)
{
	const struct slot *slot = slot_at(index);

	return slot && slot->fetch_addr && slot->fetch_addr - addr < config.stack_size &&
	       slot->fetch_count == (count & PREEMPT_COUNT_BITS);
}

#define NO_LEVEL (-1)
#define NO_LEVEL_FREE (-2)

/*
 * The general case of level_hold(). Returns outer_depth * CONTEXT_LEVELS + level with that level
 * marked busy, or a NO_LEVEL value.
 */
__noinline int hold_any_level(__u64 frame)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = this_cpu();
	bool leaving = address_of(task) != cpu->task;

	if (!(leaving ? cpu->prev_traced : cpu->traced))
		return NO_LEVEL;
	if (!leaving && !cpu->busy[0] && frame - address_of(task->stack) < config.stack_size) {
		clear_levels_above(0);
		cpu->busy[0] = true;
		return 0;
	}

	/* A call that interrupts one of our programs moves up to a level that is free. */
	__u32 count = shared_preempt_count();
	__u32 level = count & config.nmi_mask ? 3 : count & config.hardirq_mask ? 2 : 1;
	__u32 base = NESTED_SLOT(bpf_get_smp_processor_id(), 0);

	if (values_make_calls() &&
	    (is_own_call(cpu->slot, frame, count) || is_own_call(base + level, frame, count)))
		return NO_LEVEL;
	if (level == 1 && cpu->busy[1])
		level = 2;
	if (level == 2 && cpu->busy[2])
		level = 3;
	if (level == 3 && cpu->busy[3])
		return NO_LEVEL_FREE;

	__u32 outer_depth = leaving ? cpu->prev_depth : visible_depth(cpu->slot);

	if (level > 1)
		outer_depth += visible_depth(base + 1);
	if (level > 2)
		outer_depth += visible_depth(base + 2);
	if (outer_depth >= HIDDEN_DEPTH)
		return NO_LEVEL;

	clear_levels_above(level);
	cpu->busy[level & (CONTEXT_LEVELS - 1)] = true;
	barrier();
	label_nested_slot(base + level, level, frame);
	return outer_depth * CONTEXT_LEVELS + level;
}

/* An interrupt's batch is sent as soon as its outermost call returns. */
__noinline int release_nested_level(__u32 index, __u32 level)
{
	struct cpu_state *cpu = this_cpu();
	const struct slot *slot = slot_at(index);

	if (!slot)
		return 0;
	if (!slot->depth)
		slot_flush(index);
	level &= CONTEXT_LEVELS - 1;
	cpu->open[level] = slot->depth || slot->hidden || slot->rejected;
	smp_wmb();
	cpu->busy[level] = false;
	return 0;
}

static __always_inline void level_release(const struct hold *hold)
{
	smp_wmb();
	if (hold->level == 0)
		hold->cpu->busy[0] = false;
	else
		release_nested_level(hold->index, hold->level);
}

enum hold_result { HELD, NOT_TRACED, NO_SLOT_LEFT };

/* Finds the level for a call whose frame is at `frame`. After HELD, call level_release(). */
static __always_inline enum hold_result level_hold(struct hold *hold, struct cpu_state *cpu,
						   __u64 frame)
{
	*hold = (struct hold){ .cpu = cpu };
	if (frame - cpu->stack < config.stack_size && !cpu->levels_in_use) {
		cpu->busy[0] = true;
	} else {
		int found = hold_any_level(frame);

		if (found < 0)
			return found == NO_LEVEL_FREE && state.recording.ready ? NO_SLOT_LEFT :
										 NOT_TRACED;
		hold->level = (__u32)found % CONTEXT_LEVELS;
		hold->outer_depth = (__u32)found / CONTEXT_LEVELS;
	}
	/* Read the slot only now: until the level was busy, a task switch could give it away. */
	barrier();
	hold->index =
		hold->level ? NESTED_SLOT(bpf_get_smp_processor_id(), hold->level) : cpu->slot;
	hold->slot = slot_at(hold->index);
	if (hold->slot && hold->index != NO_SLOT && state.recording.ready)
		return HELD;
	level_release(hold);
	return state.recording.ready ? NO_SLOT_LEFT : NOT_TRACED;
}
