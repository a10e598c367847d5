/*
 * A property test of the whole path from a traced call to the reconstructor's steps. The real BPF
 * programs run in a simulated kernel, on random call trees of several tasks and their interrupts,
 * while the recursion guard skips copies and the ring drops batches.
 */
#include "collect/merge.h"
#include "simulated_kernel.h"
#include "stack/reconstructor.h"
#include "unit.h"

#define FUNCTIONS 5
#define SEEDS 150
#define MOVES 3000

/* What the kernel did, and what the collector wrote of it. */
struct call {
	struct sim_call made;
	uint32_t task;
	uint32_t depth; /* in its context level */
	struct call *parent;
	const struct call *root; /* of its task, if it interrupts one */
	uint64_t start, end; /* 0 if no program recorded it */
	uint32_t slot, first_seq, last_seq; /* of the batches that have those two records */
	uint32_t host, host_seq; /* of its task's own batch, when it began */
	uint64_t counted_at; /* when it was recorded, at least as too deep */
	bool seen; /* some copy of its entry program was free */
	bool merged; /* and took it for a repeat of the call before */
	bool reported;
};

struct batch_copy {
	struct queued_batch queued;
	struct batch batch;
};

struct scenario {
	uint32_t miss_percent, drop_percent, deepest;
	uint32_t intrusion_percent; /* of interrupts and preemptions inside a task's programs */
	bool kprobes, no_sessions;
	bool holds; /* each root waits in the kernel, and only those that fail are sent */
	uint32_t blocks; /* to hold them in; 0 for all */
	uint32_t release_percent; /* of rounds in which the agent asks for a running root */
};

static struct world {
	struct scenario scenario;
	uint64_t seed, now;
	uint32_t copies;
	uint32_t task; /* on the CPU */
	struct call *top[TASKS], *interrupt_top;
	struct call *probed; /* the call whose program is running */
	uint8_t blocked_entries, blocked_exits; /* a bit per copy, fixed for a time slice */
	ARRAY(struct call *) calls;
	ARRAY(struct call *) by_time; /* the call whose program read the clock then */
	ARRAY(struct batch_copy *) in_flight;
	struct map dropped; /* slot << 32 | seq */
	struct code code;
	ARRAY(const struct call *) open[TASKS + 1]; /* by track */
	uint64_t last_time;
} world;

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

static uint64_t read_clock(void)
{
	world.now++;
	*array_item(&world.by_time, world.now) = world.probed;
	return world.now;
}

static struct call *call_at(uint64_t time)
{
	assert_in_range(time, 1, world.now);
	assert_non_null(world.by_time.at[time]);
	return world.by_time.at[time];
}

/* However many copies run, only one may record each end of a call. */
static void set_once(uint64_t *time, uint64_t value)
{
	assert_true(!*time || *time == value);
	*time = value;
}

/* Notes what was recorded of each call. A batch may be read again when it has grown. */
static void note_records(const struct batch *batch)
{
	for (uint32_t at = 0; at < batch->used; at++) {
		const struct record *record = &batch->records[at];
		uint32_t kind = record->head >> RECORD_KIND_SHIFT & RECORD_KIND_MASK;

		if (kind == RECORD_ENTRY) {
			struct call *call = call_at(record->value);

			assert_int_equal(batch->level, call->made.context);
			set_once(&call->counted_at, record->value);
			call->start = record->value;
			call->slot = batch->slot;
			call->first_seq = batch->seq;
		} else if (kind == RECORD_EXIT) {
			set_once(&call_at(record->value)->end, record->value);
			call_at(record->value)->last_seq = batch->seq;
		} else if (kind == RECORD_TOO_DEEP) {
			set_once(&call_at(record->value)->counted_at, record->value);
		} else {
			at += (uint8_t)record->head;
		}
	}
}

static bool send_batch(const struct batch *batch)
{
	note_records(batch);
	if (chance(world.scenario.drop_percent)) {
		map_put(&world.dropped, (uint64_t)batch->slot << 32 | batch->seq, &world);
		return false;
	}
	*array_add(&world.in_flight) = copy_batch(batch);
	return true;
}

static uint8_t choose_blocked_copies(void)
{
	uint8_t blocked = 0;

	for (uint32_t copy = 0; copy < world.copies; copy++)
		blocked |= chance(world.scenario.miss_percent) << copy;
	return blocked;
}

/* For other copies to be blocked, some other task must run in between. */
static void switch_to(uint32_t task, bool preempted)
{
	/* The kernel skips a kprobe's return only with its entry. */
	uint8_t entries = choose_blocked_copies();
	uint8_t exits = world.scenario.kprobes ? 0 : choose_blocked_copies();
	bool changes = entries != world.blocked_entries || exits != world.blocked_exits;

	if (changes || task == world.task)
		sim_switch_to(BYSTANDER, preempted);
	if (changes)
		sim_block_copies(world.blocked_entries = entries, world.blocked_exits = exits);
	sim_switch_to(world.task = task, preempted);
}

static void interrupt(void);

static void intrude(void)
{
	if (!world.scenario.intrusion_percent || world.probed->made.context != SIM_TASK)
		return;
	if (chance(world.scenario.intrusion_percent))
		interrupt();
	if (chance(world.scenario.intrusion_percent))
		switch_to(world.task, true);
}

/* Does what a trampoline does. Returns whether any copy ran. */
static bool run_copies(struct call *call, bool exit)
{
	struct call *interrupted = world.probed;
	uint32_t preempted_before = call->made.context == SIM_TASK && chance(3) ?
					    random_below(&world.seed, world.copies) :
					    MAX_COPIES;
	bool ran = false;

	world.probed = call;
	for (uint32_t copy = 0; copy < world.copies; copy++) {
		if (copy == preempted_before)
			switch_to(world.task, true);
		/* Another program, as in an interrupt, may run between two copies. */
		if (chance(5))
			sim_forget_last_run();
		intrude();
		ran |= sim_run(&call->made, exit, copy);
	}
	/* Earlier interrupts are over, even if their exits were missed. */
	for (uint32_t level = call->made.context + 1; ran && level < CONTEXT_LEVELS; level++)
		assert_int_equal(sim_depth(NESTED_SLOT(0, level)), 0);
	world.probed = interrupted;
	return ran;
}

/*
 * Most calls come from the kernel image. The others come from just past it, from a module, and from
 * addresses that agree with one in the image in their low 32 bits.
 */
static uint64_t choose_site(size_t number)
{
	static const uint64_t outside[] = { TEXT_START + TEXT_SIZE, 0xffffffffc0000000,
					    TEXT_START - (UINT64_C(1) << 32), 0xffff800081000000 };

	return (number % 8 ? TEXT_START : outside[number / 8 % ARRAY_SIZE(outside)]) + number % 7;
}

/* Few functions and few frame sizes, so that successive calls often look alike. */
static void enter(struct call **top, enum sim_context context)
{
	struct call *call = *array_add(&world.calls) = NEW(struct call), *parent = *top;
	uint64_t merged = sim_merged_entries();

	*call = (struct call){
		.made = { .context = context, .site = choose_site(world.calls.count) },
		.task = world.task,
		.depth = parent ? parent->depth + 1 : 0,
		.parent = parent,
	};
	call->made.function = random_below(&world.seed, FUNCTIONS);
	call->made.frame = (parent ? parent->made.frame : sim_stack_top(world.task, context)) -
			   32 * (1 + random_below(&world.seed, 2));
	call->made.fails = world.calls.count % 3 == 0;
	call->root = parent		   ? parent->root :
		     world.top[world.task] ? world.top[world.task]->root :
					     call;
	*top = call;
	call->seen = run_copies(call, false);
	call->merged = sim_merged_entries() != merged;
	call->host = sim_task_slot();
	call->host_seq = sim_batch(call->host)->seq;
}

static void leave(struct call **top)
{
	run_copies(*top, true);
	*top = (*top)->parent;
}

static void move(struct call **top, enum sim_context context, uint32_t deepest)
{
	if (!*top || ((*top)->depth < deepest && chance(deepest > MAX_FRAMES ? 60 : 48)))
		enter(top, context);
	else
		leave(top);
}

static void interrupt(void)
{
	enum sim_context context = world.calls.count % 2 ? SIM_SOFTIRQ : SIM_HARDIRQ;

	do
		move(&world.interrupt_top, context, 3);
	while (world.interrupt_top);
}

static void take_held(const struct batch *batch)
{
	note_records(batch);
	*array_add(&world.in_flight) = copy_batch(batch);
}

/* Does what a round of the drain does, with the rings' batches in any order. */
static void drain(struct merge *merge)
{
	if (world.scenario.release_percent && chance(world.scenario.release_percent))
		sim_release(random_below(&world.seed, SLOTS));
	sim_take_lists(take_held);
	for (uint32_t index = 0; index < SLOTS; index++) {
		const struct batch *batch = sim_batch(index);

		if (!sim_is_visible(index))
			continue;
		note_records(batch);
		if (merge_lacks(merge, index, batch->stream, batch->seq, batch->used))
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
	struct call_site *site = code_alloc(&world.code, sizeof(*site));

	site->address = address;
	return site;
}

static void check_step(struct step_sink *sink, const struct step *step)
{
	if (step->kind != STEP_OPEN && step->kind != STEP_CLOSE)
		return;

	__auto_type open = &world.open[step->track];

	if (step->kind == STEP_OPEN) {
		const struct call *call = step->gap ? NULL : call_at(step->at.time);

		assert_int_equal(step->depth, open->count);
		assert_true(step->gap || (call && call->made.function == step->function->id));
		if (call) {
			assert_int_equal(call->start, step->at.time);
			assert_non_null(step->site);
			assert_int_equal(step->site->address, call->made.site);
			assert_true(call->start > world.last_time || world.scenario.holds);
			world.last_time = call->start;
		}
		/* Where nothing is missed, a call's parent is its caller or what it interrupts. */
		if (call && call->parent && !world.scenario.miss_percent &&
		    !world.scenario.drop_percent)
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
		assert_int_equal(step->at.task.tid, FIRST_TID + call->task);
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
	       !map_get(&world.dropped, (uint64_t)call->host << 32 | call->host_seq);
}

/* Whether an interrupt inside a root's own program lies beneath that root is a matter of chance. */
static void check_verdict(const struct call *call)
{
	const struct scenario *scenario = &world.scenario;

	if (scenario->miss_percent || scenario->drop_percent ||
	    (scenario->intrusion_percent && call->made.context != SIM_TASK))
		return;
	if (call->root->made.fails || !(scenario->blocks || scenario->release_percent))
		assert_int_equal(call->reported, call->root->made.fails);
}

static void check_totals(const struct totals *totals, uint64_t *damaged)
{
	uint64_t counted = 0, accounted = totals->calls + totals->unfinished;

	array_each(call, &world.calls) {
		counted += (*call)->counted_at != 0;
		*damaged += !(*call)->reported;
		assert_true((*call)->reported || !is_undamaged(*call));
		if (world.scenario.holds) {
			check_verdict(*call);
			continue;
		}
		/* One copy that runs is enough. */
		if ((*call)->seen)
			assert_true((*call)->counted_at || (*call)->merged);
		if (!world.scenario.miss_percent)
			assert_int_equal((*call)->end != 0, (*call)->depth < MAX_FRAMES);
	}
	for (int loss = 0; loss < LOSSES; loss++)
		accounted += totals->lost[loss];
	assert_int_equal(accounted, counted);
	if (world.scenario.holds && !world.scenario.miss_percent)
		assert_int_equal(sim_free_blocks(), world.scenario.blocks ?: HOLD_BLOCKS);
	for (size_t track = 0; track < ARRAY_SIZE(world.open); track++)
		assert_int_equal(world.open[track].count, 0);
}

static void set_up_world(uint64_t seed, const struct scenario *scenario)
{
	world = (struct world){ *scenario, seed, .copies = scenario->kprobes ? 1 : 1 + seed % 3 };
	/* A program that is interrupted is still active, so the interrupt needs another copy. */
	world.copies += scenario->intrusion_percent != 0;
	sim_boot(&(struct sim_setup){
		.copies = world.copies,
		.fast_path = seed % 2,
		.kprobes = scenario->kprobes,
		.no_sessions = scenario->no_sessions,
		.targeted = seed / 6 % 2,
		.holds = scenario->holds,
		.read_clock = read_clock,
		.send = send_batch,
		.in_program = intrude,
	});
	if (scenario->blocks)
		sim_limit_blocks(scenario->blocks);
	sim_switch_to(world.task, false);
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
	free(world.by_time.at);
	code_deinit(&world.code);
}

static void run_tasks(struct merge *merge)
{
	for (int i = 0; i < MOVES; i++) {
		if (chance(2)) {
			switch_to(random_below(&world.seed, TASKS), false);
		} else if (chance(2)) {
			interrupt();
		} else if (chance(1)) {
			drain(merge);
			merge_run(merge,
				  world.now - random_below(&world.seed, world.now < 50 ? 1 : 50));
		} else {
			move(&world.top[world.task], SIM_TASK, world.scenario.deepest);
		}
	}
	for (uint32_t i = 0; i < TASKS; i++) {
		while (world.top[world.task])
			leave(&world.top[world.task]);
		switch_to((world.task + 1) % TASKS, false);
	}
	for (uint32_t index = 0; index < SLOTS; index++)
		sim_release(index);
	drain(merge);
	merge_run(merge, UINT64_MAX);
}

/* Returns how many calls came out damaged or not at all. */
static uint64_t simulate(struct scenario scenario)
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

		set_up_world(seed, &scenario);
		decoder_init(&decoder, &namer, input, 0, TEXT_START);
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

#define SIMULATE(...) simulate((struct scenario){ __VA_ARGS__ })

TEST(interleaved_calls_come_out_exactly)
{
	assert_int_equal(SIMULATE(.deepest = 12), 0);
}

TEST(missed_copies_never_invent_a_duration)
{
	assert_true(SIMULATE(.miss_percent = 35, .deepest = 12) > 0);
}

TEST(dropped_batches_are_counted_and_spare_the_other_calls)
{
	assert_true(SIMULATE(.drop_percent = 25, .deepest = 12) > 0);
}

TEST(misses_and_drops_together)
{
	assert_true(SIMULATE(.miss_percent = 35, .drop_percent = 25, .deepest = 12) > 0);
}

TEST(calls_past_the_depth_cap_never_pop_a_real_parent)
{
	assert_true(SIMULATE(.deepest = MAX_FRAMES + 20) > 0);
}

TEST(a_program_may_be_interrupted_or_preempted_at_any_barrier)
{
	assert_int_equal(SIMULATE(.intrusion_percent = 1, .deepest = 12), 0);
}

TEST(kprobe_sessions_come_out_exactly)
{
	assert_int_equal(SIMULATE(.kprobes = true, .deepest = 12), 0);
}

TEST(kprobe_sessions_survive_misses_and_drops)
{
	assert_true(SIMULATE(.kprobes = true, .miss_percent = 35, .drop_percent = 25,
			     .deepest = 12) > 0);
}

TEST(kprobes_without_sessions_come_out_exactly)
{
	assert_int_equal(SIMULATE(.kprobes = true, .no_sessions = true, .deepest = 12), 0);
}

TEST(kprobes_without_sessions_survive_misses_and_drops)
{
	assert_true(SIMULATE(.kprobes = true, .no_sessions = true, .miss_percent = 35,
			     .drop_percent = 25, .deepest = 12) > 0);
}

TEST(held_roots_come_whole_if_they_fail_and_else_not_at_all)
{
	assert_true(SIMULATE(.holds = true, .deepest = 8) > 0);
	assert_true(SIMULATE(.holds = true, .kprobes = true, .deepest = 8) > 0);
	assert_true(SIMULATE(.holds = true, .intrusion_percent = 1, .deepest = 8) > 0);
}

TEST(a_root_that_cannot_be_held_or_is_asked_for_is_never_dropped)
{
	assert_true(SIMULATE(.holds = true, .blocks = 3, .deepest = 12) > 0);
	assert_true(SIMULATE(.holds = true, .release_percent = 50, .deepest = 12) > 0);
}

TEST(held_roots_survive_misses_and_drops)
{
	assert_true(SIMULATE(.holds = true, .blocks = 3, .drop_percent = 25, .deepest = 12) > 0);
	assert_true(SIMULATE(.holds = true, .miss_percent = 35, .deepest = 12) > 0);
}
