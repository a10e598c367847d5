/*
 * A property test of the whole path from a traced call to the reconstructor's steps. The
 * collector's lane logic is compiled for the host, and fed random call trees by several tasks and
 * their interrupts, while the recursion guard skips copies and the ring drops batches.
 */
#include <string.h>

#include "capture/merge.h"
#include "stack/reconstructor.h"
#include "unit.h"

#define TASKS 3
#define SLOTS (2 * TASKS) /* each task's own, then that of its interrupts */
#define FUNCTIONS 5
#define SEEDS 150
#define MOVES 3000

/* What the kernel did. */
struct call {
	uint32_t function, addr, slot;
	uint32_t depth; /* in its lane */
	struct call *parent;
	uint64_t start, end; /* 0 if no program recorded it */
	uint32_t first_seq, last_seq;
	uint32_t host_seq; /* of its task's own batch, when it began */
	bool seen; /* some copy of its entry program was free */
	bool merged; /* and took it for a repeat of the call before */
	bool counted; /* by the collector, at least as too deep */
	bool reported;
};

struct batch_copy {
	struct queued_batch queued;
	struct batch batch;
};

static struct world {
	uint64_t seed, now;
	uint32_t miss_percent, drop_percent, deepest;
	bool plain;
	struct slot slots[SLOTS];
	struct call *top[SLOTS];
	struct handled handled;
	uint8_t blocked_entries, blocked_exits; /* a bit per copy, fixed for a time slice */
	ARRAY(struct call *) calls;
	ARRAY(struct batch_copy *) in_flight;
	struct map dropped; /* slot << 32 | seq */
	struct map by_start;
	struct code code;
	ARRAY(const struct call *) open[TASKS + 1]; /* by track */
	uint64_t last_time;
} world;

static struct collector_config config;
static struct {
	uint64_t merged;
} state;

static bool chance(uint32_t percent)
{
	return random_below(&world.seed, 100) < percent;
}

static void free_copy(struct queued_batch *queued)
{
	free(queued);
}

static struct batch_copy *copy_batch(const struct batch *batch)
{
	struct batch_copy *copy = NEW(struct batch_copy);

	copy->batch = *batch;
	copy->queued = (struct queued_batch){ .batch = &copy->batch, .done = free_copy };
	return copy;
}

/* What lane.h needs of the kernel. */
#undef __always_inline
#define __always_inline inline
#define __noinline static
#define barrier_var(variable)
#define bpf_ktime_get_ns() (++world.now)
#define bpf_probe_read_kernel(to, size, from) memcpy(to, from, size)
#define bpf_loop(count, body, context, flags) \
	for (__u32 round = 0; round < (count) && !body(round, context); round++)

static struct slot *slot_at(__u32 index)
{
	return &world.slots[index];
}

static bool ring_send(const struct batch *batch, __u64 size)
{
	if (chance(world.drop_percent)) {
		map_put(&world.dropped, (uint64_t)batch->slot << 32 | batch->seq, &world);
		return false;
	}
	*array_add(&world.in_flight) = copy_batch(batch);
	return true;
}

static __u32 blocked_exits(__u32 tag)
{
	return world.blocked_exits;
}

#include "doubt.h"
#include "lane_fast.h"

static uint32_t tag_of(const struct call *call, uint32_t copy)
{
	return call->function << TAG_FUNCTION_SHIFT | TAG_ROOT | copy;
}

static void run_entry_program(struct call *call, uint32_t copy)
{
	struct slot *slot = slot_at(call->slot);
	uint32_t tag = tag_of(call, copy), head = record_head(tag, RECORD_ENTRY),
		 calls = slot->calls;
	enum fast_verdict verdict =
		world.plain ? lane_fast_entry(slot, call->addr, tag) : FAST_UNUSUAL;
	bool pushed = verdict == FAST_RECORD && lane_fast_push(slot, call->addr, tag, head, 0);

	if (!pushed && verdict != FAST_IGNORE &&
	    lane_is_new_call(slot, call->slot, call->addr, tag) &&
	    lane_make_room(slot, call->slot, tag)) {
		lane_push(slot, call->addr, tag, head, 0, 0);
		pushed = true;
	}
	if (slot->calls != calls) {
		assert_false(call->counted);
		call->counted = true;
	}
	if (pushed) {
		call->start = world.now;
		call->first_seq = slot->batch.seq;
		call->host_seq = slot_at(call->slot % TASKS)->batch.seq;
		map_put(&world.by_start, call->start, call);
	}
}

static void run_exit_program(struct call *call, uint32_t copy)
{
	struct slot *slot = slot_at(call->slot);
	uint32_t tag = tag_of(call, copy), head = record_head(tag, RECORD_EXIT);
	enum fast_verdict verdict =
		world.plain ? lane_fast_exit(slot, call->addr, tag) : FAST_UNUSUAL;

	if (verdict == FAST_IGNORE ||
	    (verdict == FAST_UNUSUAL &&
	     lane_match_exit(slot, call->slot, call->addr, tag) != EXIT_MATCHED))
		return;
	call->end = world.now + 1;
	call->last_seq = slot->batch.seq;
	if (verdict != FAST_RECORD || !lane_fast_pop(slot, head))
		lane_pop(slot, call->slot, head, 0);
	else
		lane_fast_send_early(slot, STAMP(0, true, copy));
}

static uint8_t block_copies(void)
{
	uint8_t blocked = 0;

	for (uint32_t copy = 0; copy < config.copies; copy++)
		blocked |= chance(world.miss_percent) << copy;
	return blocked;
}

/* These two do what the scheduler hook does. */
static void switch_out(uint32_t task)
{
	doubt_blocked_frames(task);
	note_passed_copies(task);
	lane_flush(task);
}

static void switch_in(uint32_t task)
{
	world.blocked_entries = block_copies();
	world.blocked_exits = block_copies();
	world.handled = (struct handled){};
	if (slot_at(task)->passed.copies)
		doubt_split_exit(task);
	doubt_blocked_frames(task);
}

/* Before which copy the task is preempted, if any. */
static uint32_t choose_preemption(const struct call *call)
{
	return call->slot < TASKS && chance(3) ? random_below(&world.seed, config.copies) :
						 MAX_COPIES;
}

static void preempt(uint32_t task)
{
	switch_out(task);
	switch_in(task);
}

static bool has_news(const struct call *call, bool exit, uint32_t copy)
{
	/* Another program, as in an interrupt, may run between two copies. */
	if (chance(5))
		world.handled = (struct handled){};
	return !((exit ? world.blocked_exits : world.blocked_entries) >> copy & 1) &&
	       !is_repeat(&world.handled, call->slot * PLAIN_STACK_SIZE + call->addr,
			  STAMP(0, exit, copy));
}

/* Few functions and few frame sizes, so that successive calls often look alike. */
static void enter(uint32_t index)
{
	struct call *call = *array_add(&world.calls) = NEW(struct call), *parent = world.top[index];

	*call = (struct call){
		.function = random_below(&world.seed, FUNCTIONS),
		.addr = (parent ? parent->addr : 0x80003f00) -
			32 * (1 + random_below(&world.seed, 2)),
		.slot = index,
		.depth = parent ? parent->depth + 1 : 0,
		.parent = parent,
	};
	world.top[index] = call;

	uint64_t merged = state.merged;

	for (uint32_t copy = 0, late = choose_preemption(call); copy < config.copies; copy++) {
		if (copy == late)
			preempt(index);
		call->seen |= !(world.blocked_entries >> copy & 1);
		if (has_news(call, false, copy))
			run_entry_program(call, copy);
	}
	call->merged = state.merged != merged;
}

static void leave(uint32_t index)
{
	uint32_t late = choose_preemption(world.top[index]);

	for (uint32_t copy = 0; copy < config.copies; copy++) {
		if (copy == late)
			preempt(index);
		if (has_news(world.top[index], true, copy))
			run_exit_program(world.top[index], copy);
	}
	world.top[index] = world.top[index]->parent;
}

static void move(uint32_t index, uint32_t deepest)
{
	const struct call *top = world.top[index];

	if (!top || (top->depth < deepest && chance(deepest > MAX_FRAMES ? 60 : 48)))
		enter(index);
	else
		leave(index);
}

static void interrupt(uint32_t task)
{
	do
		move(TASKS + task, 3);
	while (world.top[TASKS + task]);
	lane_clear(slot_at(TASKS + task), TASKS + task, RECORD_UNWIND);
	lane_flush(TASKS + task);
}

/* Does what a round of the drain does, with the rings' batches in any order. */
static void drain(struct merge *merge)
{
	for (uint32_t index = 0; index < SLOTS; index++) {
		const struct batch *batch = &slot_at(index)->batch;

		if (merge_lacks(merge, index, batch->seq, batch->used))
			*array_add(&world.in_flight) = copy_batch(batch);
	}
	while (world.in_flight.count) {
		struct batch_copy **chosen =
			&world.in_flight.at[random_below(&world.seed, world.in_flight.count)];

		merge_add(merge, &(*chosen)->queued);
		*chosen = world.in_flight.at[--world.in_flight.count];
	}
}

static const struct function *name_function(struct namer *namer, uint32_t number)
{
	return world.code.functions.at[number];
}

static const struct call_site *name_site(struct namer *namer, uint64_t address)
{
	return NULL;
}

static void check_step(struct step_sink *sink, const struct step *step)
{
	if (step->kind > STEP_CLOSE)
		return;

	__auto_type open = &world.open[step->track];

	if (step->kind == STEP_OPEN) {
		const struct call *call =
			step->gap ? NULL : map_get(&world.by_start, step->at.time);

		assert_int_equal(step->depth, open->count);
		assert_true(step->gap || (call && call->function == step->function->id));
		if (call) {
			assert_true(call->start > world.last_time);
			world.last_time = call->start;
		}
		/* Where nothing is missed, a call's parent is its caller or what it interrupts. */
		if (call && call->parent && !world.miss_percent && !world.drop_percent)
			assert_ptr_equal(open->at[open->count - 1], call->parent);
		*array_add(open) = call;
		return;
	}
	assert_int_equal(step->depth + 1, open->count);

	struct call *call = (struct call *)open->at[--open->count];

	assert_int_equal(step->timed, step->gap == GAP_NONE);
	if (step->timed) {
		assert_true(call && call->end && !call->reported);
		assert_int_equal(step->duration, call->end - call->start);
		assert_int_equal(step->at.task.tid, 100 + call->slot % TASKS);
		call->reported = true;
	}
}

static void ignore_destroy(struct step_sink *sink)
{
}

static bool is_undamaged(const struct call *call)
{
	for (uint32_t seq = call->first_seq; seq <= call->last_seq; seq++) {
		if (map_get(&world.dropped, (uint64_t)call->slot << 32 | seq))
			return false;
	}
	/* An interrupt may also lie in a gap of the task that it interrupts. */
	return call->start && call->end &&
	       !map_get(&world.dropped, (uint64_t)(call->slot % TASKS) << 32 | call->host_seq);
}

static void check_totals(const struct totals *totals, uint64_t *damaged)
{
	uint64_t counted = 0, accounted = totals->calls + totals->unfinished;

	array_each(call, &world.calls) {
		counted += (*call)->counted;
		*damaged += !(*call)->reported;
		assert_true((*call)->reported || !is_undamaged(*call));
		/* One copy that runs is enough. */
		if ((*call)->seen)
			assert_true((*call)->counted || (*call)->merged);
		if (!world.miss_percent)
			assert_int_equal((*call)->end != 0, (*call)->depth < MAX_FRAMES);
	}
	for (int loss = 0; loss < LOSSES; loss++)
		accounted += totals->lost[loss];
	assert_int_equal(accounted, counted);
	for (size_t track = 0; track < ARRAY_SIZE(world.open); track++)
		assert_int_equal(world.open[track].count, 0);
}

static void set_up_world(uint64_t seed, uint32_t misses, uint32_t drops, uint32_t deepest)
{
	world = (struct world){ .seed = seed,
				.miss_percent = misses,
				.drop_percent = drops,
				.deepest = deepest,
				.plain = seed % 2 };
	config =
		(struct collector_config){ .stack_size = PLAIN_STACK_SIZE, .copies = 1 + seed % 3 };
	for (uint32_t index = 0; index < SLOTS; index++) {
		world.slots[index].batch = (struct batch){ .slot = index,
							   .host = index % TASKS,
							   .lane = index / TASKS,
							   .tid = 100 + index % TASKS };
	}
	for (int i = 0; i < FUNCTIONS; i++)
		code_function(&world.code, &"abcde"[i], 1, NULL);
}

static void tear_down_world(void)
{
	array_each(call, &world.calls)
		free(*call);
	for (size_t track = 0; track < ARRAY_SIZE(world.open); track++)
		free(world.open[track].at);
	free(world.calls.at);
	free(world.in_flight.at);
	map_deinit(&world.dropped, NULL);
	map_deinit(&world.by_start, NULL);
	code_deinit(&world.code);
}

static void run_tasks(struct merge *merge)
{
	uint32_t task = 0;

	for (int i = 0; i < MOVES; i++) {
		if (chance(2)) {
			switch_out(task);
			task = random_below(&world.seed, TASKS);
			switch_in(task);
		} else if (chance(2)) {
			interrupt(task);
		} else if (chance(1)) {
			drain(merge);
			merge_run(merge,
				  world.now - random_below(&world.seed, world.now < 50 ? 1 : 50));
		} else {
			move(task, world.deepest);
		}
	}
	for (uint32_t other = 0; other < TASKS; other++, task = (task + 1) % TASKS) {
		while (world.top[task])
			leave(task);
		switch_out(task);
		switch_in((task + 1) % TASKS);
	}
	drain(merge);
	merge_run(merge, UINT64_MAX);
}

/* Returns how many calls came out damaged or not at all. */
static uint64_t simulate(uint32_t misses, uint32_t drops, uint32_t deepest)
{
	uint64_t damaged = 0;

	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct step_sink checker = { check_step, ignore_destroy };
		struct reconstructor *reconstructor =
			reconstructor_create(&(struct reconstructor_options){}, &checker);
		struct event_sink *input = reconstructor_input(reconstructor);
		struct namer namer = { name_function, name_site };
		struct decoder decoder;
		struct merge merge = { .decoder = &decoder };

		set_up_world(seed, misses, drops, deepest);
		decoder_init(&decoder, &namer, input, false, false);
		run_tasks(&merge);
		input->put(input, &(struct event){ .kind = EVENT_END, .at.time = world.now });
		check_totals(reconstructor_totals(reconstructor), &damaged);
		merge_deinit(&merge);
		decoder_deinit(&decoder);
		reconstructor_destroy(reconstructor);
		tear_down_world();
	}
	return damaged;
}

TEST(interleaved_calls_come_out_exactly)
{
	assert_int_equal(simulate(0, 0, 12), 0);
}

TEST(missed_copies_never_invent_a_duration)
{
	assert_true(simulate(35, 0, 12) > 0);
}

TEST(dropped_batches_are_counted_and_spare_the_other_calls)
{
	assert_true(simulate(0, 25, 12) > 0);
}

TEST(misses_and_drops_together)
{
	assert_true(simulate(35, 25, 12) > 0);
}

TEST(calls_past_the_depth_cap_never_pop_a_real_parent)
{
	assert_true(simulate(0, 0, MAX_FRAMES + 20) > 0);
}
