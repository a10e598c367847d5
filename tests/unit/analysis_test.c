/* Percentiles, the task tree, and task names that function_graph text cannot carry. */
#include <json-c/json.h>
#include <sys/mman.h>

#include "analysis/quantiles.h"
#include "base/file.h"
#include "output/export.h"
#include "output/report_text.h"
#include "unit.h"

extern const struct export_format chrome_format, jsonl_format, folded_format, flamegraph_format;

static int compare_numbers(const void *left, const void *right)
{
	return descending(*(const uint64_t *)right, *(const uint64_t *)left);
}

TEST(percentiles_are_within_one_percent_at_every_scale)
{
	enum { COUNT = 1000 };
	uint64_t seed = 1, values[COUNT];

	for (int bits = 1; bits <= 64; bits++) {
		struct quantiles quantiles = {};

		for (int i = 0; i < COUNT; i++) {
			uint64_t high = random_below(&seed, UINT32_MAX);

			values[i] = (high << 32 | random_below(&seed, UINT32_MAX)) >> (64 - bits);
			quantiles_add(&quantiles, values[i]);
		}
		qsort(values, COUNT, sizeof(*values), compare_numbers);
		for (unsigned int percent = 1; percent <= 100; percent++) {
			uint64_t exact = values[COUNT / 100 * percent - 1];
			uint64_t found = quantiles_percentile(&quantiles, percent);

			assert_true(MAX(exact, found) - MIN(exact, found) <= exact / 100);
		}
		quantiles_deinit(&quantiles);
	}
}

static struct writer *begin_capture(void)
{
	struct writer *writer = NEW(struct writer);

	writer->fd = memfd_create("result", MFD_CLOEXEC);
	writer->at = writer->buffer;
	return writer;
}

static char *end_capture(struct writer *writer)
{
	autofree char *path = must_format("/proc/self/fd/%d", writer->fd);
	char *text = NULL;

	writer_flush(writer);
	assert_true(file_read(path, 1 << 20, &text) > 0);
	close(writer->fd);
	free(writer);
	return text;
}

static void expect_tasks(const struct task *tasks, size_t count, const char *rows)
{
	struct writer *writer = begin_capture();
	struct task_tree tree = {};

	for (size_t i = 0; i < count; i++)
		task_tree_put(&tree, &(struct step){ .kind = STEP_OPEN, .at.task = tasks[i] });
	task_tree_put(&tree, &(struct step){ .kind = STEP_END });
	report_print_tasks(writer, &tree);
	task_tree_deinit(&tree);

	autofree char *text = end_capture(writer);
	autofree char *expected = must_format("#      pid      tid     ppid  comm\n%s", rows);

	assert_string_equal(text, expected);
}

TEST(the_task_tree_is_the_same_in_any_order_of_sight)
{
	struct task tasks[] = {
		{ 0, 0, 0, "swapper/1" }, { 10, 10, 1, "sh" },	      { 30, 30, 10, "make" },
		{ 20, 20, 10, "server" }, { 25, 20, 10, "worker" },   { 5, 5, 30, "cc" },
		{ 40, 40, 99, "stray" },  { 51, 50, 10, "headless" },
	};
	uint64_t seed = 2;

	for (int round = 0; round < 100; round++) {
		struct task *other = &tasks[random_below(&seed, ARRAY_SIZE(tasks))], first = *tasks;

		*tasks = *other;
		*other = first;
		expect_tasks(tasks, ARRAY_SIZE(tasks),
			     "         0        0       -1 |<idle>\n"
			     "        10       10        1 |sh\n"
			     "        20       20       10 | server\n"
			     "        20       25       10 |  worker\n"
			     "        30       30       10 | make\n"
			     "         5        5       30 |  cc\n"
			     "        50       51       10 | headless\n"
			     "        40       40       99 |stray\n");
	}
}

TEST(a_reused_id_is_a_new_task_and_an_orphan_is_not)
{
	const struct task tasks[] = {
		{ 10, 10, 1, "sh" },	  { 20, 20, 10, "old" }, { 30, 30, 20, "child" },
		{ 30, 30, 10, "orphan" }, { 20, 20, 30, "new" }, { 40, 40, 20, "late" },
	};

	expect_tasks(tasks, ARRAY_SIZE(tasks),
		     "        10       10        1 |sh\n"
		     "        20       20       10 | old\n"
		     "        30       30       20 |  orphan\n"
		     "        20       20       30 |   new\n"
		     "        40       40       20 |    late\n");
}

TEST(tasks_that_claim_each_other_as_parents_all_show)
{
	const struct task tasks[] = { { 2, 2, 3, "a" }, { 3, 3, 2, "b" }, { 4, 4, 4, "c" } };

	expect_tasks(tasks, ARRAY_SIZE(tasks),
		     "         2        2        3 |a\n"
		     "         3        3        2 | b\n"
		     "         4        4        4 |c\n");
}

TEST(a_long_line_of_descent_is_indented_only_so_far)
{
	struct writer *writer = begin_capture();
	struct task_tree tree = {};

	for (uint32_t tid = 2; tid < 1002; tid++)
		task_tree_put(&tree, &(struct step){ .at.task = { tid, tid, tid - 1, "sh" } });
	task_tree_put(&tree, &(struct step){ .kind = STEP_END });
	report_print_tasks(writer, &tree);
	task_tree_deinit(&tree);

	autofree char *text = end_capture(writer);

	assert_non_null(strstr(text, " [999] sh\n"));
	assert_in_range(strlen(text), 0, 1000 * 110);
}

static const struct task hostile = { 7, 7, 0, "\"\\<a>&;\n\033[m\xff'é" };
#define HARMLESS "\"\\<a>&;??[m?'é"

/* One call by the hostile task, into a sink or a tree. */
static void make_call(struct step_sink *sink, struct call_tree *tree)
{
	static const struct function function = { .label = "f" };
	static const enum step_kind kinds[] = { STEP_OPEN, STEP_CLOSE, STEP_END };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const struct step step = { .at.task = hostile,
					   .kind = kinds[i],
					   .function = &function,
					   .timed = kinds[i] == STEP_CLOSE,
					   .duration = 5,
					   .text = hostile.comm };

		if (sink)
			sink->put(sink, &step);
		else
			call_tree_put(tree, &step);
	}
	step_sink_destroy(sink);
}

static void expect_harmless_member(struct writer *writer, const char *pointer)
{
	autofree char *text = end_capture(writer);
	struct json_object *parsed = json_tokener_parse(text), *member;

	assert_int_equal(json_pointer_get(parsed, pointer, &member), 0);
	assert_string_equal(json_object_get_string(member), HARMLESS);
	json_object_put(parsed);
}

TEST(a_hostile_name_stays_a_string_in_json)
{
	static const char *const in_chrome[] = { "/traceEvents/1/args/name",
						 "/traceEvents/2/args/args" };
	static const char *const in_jsonl[] = { "/comm", "/retval" };
	const struct totals *totals = &(struct totals){};

	for (int i = 0; i < 2; i++) {
		struct writer *chrome = begin_capture(), *jsonl = begin_capture();
		struct export_target to = { chrome, .has_times = true, .totals = &totals };

		make_call(chrome_format.create_sink(&to), NULL);
		to.writer = jsonl;
		make_call(jsonl_format.create_sink(&to), NULL);
		expect_harmless_member(chrome, in_chrome[i]);
		expect_harmless_member(jsonl, in_jsonl[i]);
	}
}

TEST(a_hostile_name_stays_text_in_trees)
{
	struct call_tree tree = { .keys = { .comm = true, .tid = true } };
	struct writer *writers[] = { begin_capture(), begin_capture(), begin_capture() };

	make_call(NULL, &tree);
	folded_format.print_tree(&(struct export_target){ writers[0] }, &tree);
	flamegraph_format.print_tree(&(struct export_target){ writers[1], "title" }, &tree);
	report_print(writers[2], &tree, &(struct report_style){ .keys = tree.keys });
	call_tree_deinit(&tree);

	autofree char *folded = end_capture(writers[0]);
	autofree char *svg = end_capture(writers[1]);
	autofree char *report = end_capture(writers[2]);

	assert_string_equal(folded, "\"\\<a>&:??[m?'é-7;f 5\n");
	assert_non_null(strstr(svg, "<title>&#34;\\&#60;a&#62;&#38;;??[m?&#39;é-7\n"));
	assert_non_null(strstr(report, " 7  " HARMLESS "\n"));
	expect_tasks(&hostile, 1, "         7        7       -1 |" HARMLESS "\n");
}

/* Deep enough that a walk by recursion would overflow the stack. */
TEST(a_tree_of_any_depth_gives_whole_chains)
{
	enum { DEPTH = 200000 };
	static const struct function function = { .label = "f" };
	struct report_style style = { .chains.mode = CHAINS_FOLDED, .by_function = true };
	struct step step = { .function = &function, .timed = true, .duration = 5 };
	struct writer *writer = begin_capture();
	struct call_tree tree = {};

	for (int i = 0; i <= 2 * DEPTH; i++) {
		step.kind = i < DEPTH ? STEP_OPEN : i < 2 * DEPTH ? STEP_CLOSE : STEP_END;
		call_tree_put(&tree, &step);
	}
	report_print(writer, &tree, &style);
	call_tree_deinit(&tree);

	autofree char *text = end_capture(writer);
	const char *chain = strstr(text, "100.00% f;");

	assert_non_null(chain);
	assert_int_equal(strlen(chain), strlen("100.00% ") + DEPTH * strlen("f;"));
}
