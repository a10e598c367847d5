/* What the monitor saves, as a replay of its folder shows it. */
#include "monitor/keeper.h"

#include <glob.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "pipeline/pipeline.h"
#include "recording/player.h"
#include "stack/reconstructor.h"
#include "unit.h"

#define SLOW NS_PER_SECOND

struct bench {
	struct keeper keeper;
	char folder[32];
	struct code code;
	uint64_t time, seed;
	uint64_t outcomes[KEEP_OUTCOMES];
};

static struct cgroup noisy, quiet;

static void start_in_folder(struct bench *self, uint32_t per_minute, uint64_t most_bytes)
{
	self->keeper = (struct keeper){ self->folder, most_bytes, per_minute };
	assert_int_equal(keeper_init(&self->keeper, &(struct root_test){ SLOW }), 0);
}

static void start(struct bench *self, uint32_t per_minute, uint64_t most_bytes)
{
	*self = (struct bench){ .folder = "/tmp/bpfgraph-XXXXXX" };
	noisy = (struct cgroup){ "/n", "noisy", "noisy", "", "", "", "" };
	quiet = (struct cgroup){ "/q", "quiet", "quiet", "", "", "", "" };
	assert_non_null(mkdtemp(self->folder));
	start_in_folder(self, per_minute, most_bytes);
}

/* Waits until `saved` roots are on disk, takes the counts, and ends the keeper. */
static void finish(struct bench *self, uint64_t saved)
{
	for (int round = 0; round < 60000; round++) {
		keeper_count(&self->keeper, self->outcomes);
		if (self->outcomes[KEEP_SAVED] >= saved)
			break;
		clock_sleep(NS_PER_MS);
	}
	keeper_deinit(&self->keeper);
	assert_int_equal(self->outcomes[KEEP_SAVED], saved);
	assert_int_equal(noisy.holds + quiet.holds, 0);
}

static glob_t list(const struct bench *self)
{
	autofree char *pattern = must_format("%s/*", self->folder);
	glob_t found = {};

	glob(pattern, 0, NULL, &found);
	return found;
}

static void clean_up(struct bench *self)
{
	cleanup(globfree) glob_t found = list(self);

	for (size_t i = 0; i < found.gl_pathc; i++)
		unlink(found.gl_pathv[i]);
	assert_int_equal(rmdir(self->folder), 0);
	code_deinit(&self->code);
}

/* The root is named after its container, and every other call is "leaf". */
static void put(struct bench *self, struct cgroup *cgroup, uint32_t task, enum event_kind kind,
		uint16_t depth)
{
	const char *name = depth ? "leaf" : cgroup->name;

	self->time += 1 + random_below(&self->seed, 1000);
	keeper_put(&self->keeper,
		   &(struct event){ .at = { self->time, { task, task, .cgroup = cgroup } },
				    .kind = kind,
				    .depth = depth,
				    .stack = task,
				    .function =
					    code_function(&self->code, name, strlen(name), NULL) });
}

static void call_leaves(struct bench *self, struct cgroup *cgroup, uint32_t task, uint16_t depth,
			int count)
{
	while (count--) {
		put(self, cgroup, task, EVENT_ENTRY, depth);
		put(self, cgroup, task, EVENT_EXIT, depth);
	}
}

static void slow_root(struct bench *self, struct cgroup *cgroup, int leaves)
{
	put(self, cgroup, 1, EVENT_ENTRY, 0);
	call_leaves(self, cgroup, 1, 1, leaves);
	self->time += SLOW;
	put(self, cgroup, 1, EVENT_EXIT, 0);
}

struct replayed {
	struct step_sink sink;
	const char *root;
	uint64_t roots, calls, unfinished, left_out, ring_full;
};

static void observe(struct step_sink *sink, const struct step *step)
{
	struct replayed *self = container_of(sink, struct replayed, sink);

	assert_int_not_equal(step->kind, STEP_NOTE);
	if (step->kind == STEP_OPEN && !step->depth)
		self->roots += strcmp(step->function->name, self->root) == 0;
}

static void ignore_destroy(struct step_sink *sink)
{
}

/* Sums up the recordings of one container. */
static struct replayed replay(const struct bench *self, const struct cgroup *cgroup)
{
	cleanup(globfree) glob_t found = list(self);
	struct replayed sum = { { observe, ignore_destroy }, cgroup->name };

	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct reconstructor *stacks =
			reconstructor_create(&(struct reconstructor_options){}, &sum.sink);
		const struct totals *totals = reconstructor_totals(stacks);

		struct code code = {};
		struct source *player;
		struct reader input;
		uint64_t before = sum.roots;

		assert_int_equal(reader_init(&input, found.gl_pathv[i]), 0);
		assert_int_equal(player_create(&player, &input, &(struct view){}, &code), 0);
		assert_int_equal(pipeline_pump(player, reconstructor_input(stacks), &(int){ 0 }),
				 0);
		assert_int_equal(totals->lost[LOSS_NO_EXIT], 0);
		if (sum.roots > before) {
			sum.calls += totals->calls;
			sum.unfinished += totals->unfinished;
			sum.left_out += totals->lost[LOSS_LEFT_OUT];
			sum.ring_full += totals->lost[LOSS_RING_FULL];
		}
		reconstructor_destroy(stacks);
		player->destroy(player);
		reader_deinit(&input);

		code_deinit(&code);
	}
	return sum;
}

TEST(keeper_saves_a_running_root_once_and_the_whole_call_in_its_place)
{
	struct bench bench;

	start(&bench, 1, 1 << 20);
	for (uint32_t task = 1; task <= 2; task++) {
		struct cgroup *cgroup = task == 1 ? &noisy : &quiet;

		put(&bench, cgroup, task, EVENT_ENTRY, 0);
		call_leaves(&bench, cgroup, task, 1, 3);
		put(&bench, cgroup, task, EVENT_ENTRY, 1);
	}
	keeper_save_running(&bench.keeper, bench.time + SLOW / 2);
	assert_int_equal(bench.keeper.rate_limit.by_owner.count, 0);
	keeper_save_running(&bench.keeper, bench.time += SLOW);
	keeper_save_running(&bench.keeper, bench.time += SLOW);
	put(&bench, &noisy, 1, EVENT_EXIT, 1);
	put(&bench, &noisy, 1, EVENT_EXIT, 0);
	finish(&bench, 2);
	assert_int_equal(bench.outcomes[KEEP_RATE_LIMITED], 0);

	struct replayed returned = replay(&bench, &noisy), hung = replay(&bench, &quiet);

	assert_true(returned.roots == 1 && returned.calls == 5 && returned.unfinished == 0);
	assert_true(hung.roots == 1 && hung.calls == 3 && hung.unfinished == 2);
	clean_up(&bench);
}

TEST(keeper_saves_a_slow_root_whose_task_ends_and_what_a_full_ring_took_from_it)
{
	struct bench bench;

	start(&bench, 6, 1 << 20);
	put(&bench, &quiet, 1, EVENT_ENTRY, 0);
	keeper_put(&bench.keeper, &(struct event){ .at.time = bench.time,
						   .kind = EVENT_LOSS,
						   .stack = 1,
						   .loss = LOSS_RING_FULL,
						   .lost_calls = 7,
						   .lost_events = 14 });
	bench.time += SLOW;
	put(&bench, &quiet, 1, EVENT_TASK_END, 0);
	finish(&bench, 1);

	struct replayed ended = replay(&bench, &quiet);

	assert_true(ended.roots == 1 && ended.unfinished == 1 && ended.ring_full == 7);
	clean_up(&bench);
}

TEST(keeper_shortens_only_the_roots_of_the_container_that_holds_most)
{
	enum { TASKS = 40, QUIET_LEAVES = 15000, ROUNDS = 10, LEAVES = 500 };
	struct bench bench;

	start(&bench, TASKS, 64 << 20);
	/* The quiet container's one root is longer than any of the other's. */
	put(&bench, &quiet, 100, EVENT_ENTRY, 0);
	call_leaves(&bench, &quiet, 100, 1, QUIET_LEAVES / 2);
	for (uint32_t task = 1; task <= TASKS; task++)
		put(&bench, &noisy, task, EVENT_ENTRY, 0);
	for (uint32_t turn = 0; turn < ROUNDS * TASKS; turn++) {
		put(&bench, &noisy, 1 + turn % TASKS, EVENT_ENTRY, 1);
		call_leaves(&bench, &noisy, 1 + turn % TASKS, 2, LEAVES);
		put(&bench, &noisy, 1 + turn % TASKS, EVENT_EXIT, 1);
		assert_true(noisy.holds + quiet.holds <= HELD_EVENTS + TASKS + 1);
	}
	call_leaves(&bench, &quiet, 100, 1, QUIET_LEAVES / 2);
	bench.time += SLOW;
	put(&bench, &quiet, 100, EVENT_EXIT, 0);
	for (uint32_t task = 1; task <= TASKS; task++)
		put(&bench, &noisy, task, EVENT_EXIT, 0);
	finish(&bench, 1 + TASKS);

	struct replayed whole = replay(&bench, &quiet), cut = replay(&bench, &noisy);

	assert_true(whole.calls == 1 + QUIET_LEAVES && whole.left_out == 0);
	assert_true(cut.roots == TASKS && cut.unfinished == 0 && cut.calls > HELD_EVENTS / 4);
	assert_int_equal(cut.calls + cut.left_out, TASKS * (1 + ROUNDS * (1 + LEAVES)));
	assert_int_equal(bench.keeper.left_out, cut.left_out);
	clean_up(&bench);
}

TEST(keeper_shortens_a_root_that_is_larger_than_the_folder)
{
	struct bench bench;

	start(&bench, 6, 64 << 10);
	slow_root(&bench, &quiet, 49000);
	finish(&bench, 1);

	struct replayed cut = replay(&bench, &quiet);

	assert_true(cut.roots == 1 && cut.left_out && cut.calls + cut.left_out == 49001);
	clean_up(&bench);
}

TEST(keeper_gives_each_container_its_own_rate)
{
	struct bench bench;

	start(&bench, 2, 1 << 20);
	for (int i = 0; i < 50; i++)
		slow_root(&bench, &noisy, 0);
	slow_root(&bench, &quiet, 0);
	slow_root(&bench, &quiet, 0);
	finish(&bench, 4);
	assert_int_equal(bench.outcomes[KEEP_RATE_LIMITED], 48);
	assert_int_equal(replay(&bench, &quiet).roots, 2);
	clean_up(&bench);
}

TEST(keeper_limits_the_host_and_keeps_a_reserve_for_quiet_containers)
{
	struct rate_limit rate_limit = { .per_minute = 6 };
	uint64_t now = NS_PER_SECOND;
	int by_noisy = 0, by_newcomers = 0;

	for (int turn = 0; turn < 200; turn++)
		by_noisy += rate_limit_take(&rate_limit, turn % 20, false, now);
	for (int owner = 100; owner < 200; owner++)
		by_newcomers += rate_limit_take(&rate_limit, owner, false, now);
	assert_true(by_noisy == 30 && by_newcomers == 30);
	rate_limit_forget(&rate_limit, now += 200 * NS_PER_SECOND);
	assert_int_equal(rate_limit.by_owner.count, 0);

	/* Roots that can wait leave half for those that cannot. */
	for (int turn = 0; turn < 7; turn++)
		assert_int_equal(rate_limit_take(&rate_limit, 1, turn < 4, now), turn != 3);
	rate_limit_deinit(&rate_limit);
}

TEST(keeper_makes_room_at_the_cost_of_the_container_that_takes_most)
{
	struct bench bench;

	start(&bench, 100, 64 << 10);
	slow_root(&bench, &quiet, 0);
	for (int i = 0; i < 60; i++)
		slow_root(&bench, &noisy, 500);
	finish(&bench, 61);
	assert_int_equal(replay(&bench, &quiet).roots, 1);
	assert_in_range(replay(&bench, &noisy).roots, 2, 40);

	/* A later run knows whose they are, if the file system has attributes. */
	if (setxattr(bench.folder, "user.test", "", 0, 0) == 0) {
		start_in_folder(&bench, 100, 64 << 10);
		for (int i = 0; i < 60; i++)
			slow_root(&bench, &noisy, 500);
		finish(&bench, 60);
		assert_int_equal(replay(&bench, &quiet).roots, 1);
	}
	clean_up(&bench);
}
