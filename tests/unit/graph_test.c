/* The text of the graph: columns, folding, banners and marks. */
#include "base/clock.h"
#include "model/columns.h"
#include "script.h"
#include "unit.h"

TEST(durations_are_cut_and_marked_as_the_kernel_does)
{
	static const struct {
		uint64_t duration;
		const char *text;
	} cases[] = {
		{ 0, "  0.000 us    " },
		{ 541, "  0.541 us    " },
		{ 10000, "  10.000 us   " },
		{ 10001, "+ 10.001 us   " },
		{ 140417, "! 140.417 us  " },
		{ 1837709, "# 1837.709 us " },
		{ 33998599, "* 33998.59 us " },
		{ 119760299, "@ 119760.2 us " },
		{ 3594274999, "$ 3594274 us  " },
		{ 12345678999, "$ 12345678 us " },
		{ 123456789999, "$ 123456789 us " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char text[32];

		*put_duration(text, cases[i].duration, true) = '\0';
		assert_string_equal(text, cases[i].text);
	}
}

static void switch_to(struct script *script, uint32_t tid, uint16_t cpu, uint16_t depth)
{
	script->next.at.task.tid = tid;
	script->next.at.cpu = cpu;
	script->next.stack = tid;
	script->next.depth = depth;
}

TEST(another_cpu_does_not_stop_a_leaf_from_folding)
{
	struct script s = script_defaults();

	script_start(&s);
	script_enter(&s, 1000, "first", NULL);
	switch_to(&s, 8, 1, 0);
	script_enter(&s, 2000, "second", NULL);
	script_exit(&s, 2500, "second");
	switch_to(&s, 7, 0, 1);
	script_exit(&s, 4000, "first");
	script_expect(&s, " 0)   3.000 us    |  first();\n"
			  " 1)   0.500 us    |  second();\n");
}

TEST(a_task_switch_prints_a_banner_and_names_the_closer)
{
	struct script s = script_defaults();

	script_start(&s);
	script_enter(&s, 1000, "sleeper", NULL);
	switch_to(&s, 0, 0, 0);
	script_enter(&s, 2000, "tick", NULL);
	script_exit(&s, 2500, "tick");
	switch_to(&s, 7, 0, 1);
	script_exit(&s, 4000, "sleeper");
	script_expect(&s, " 0)               |  sleeper() {\n"
			  " ------------------------------------------\n"
			  " 0)     cat-7      =>    <idle>-0   \n"
			  " ------------------------------------------\n\n"
			  " 0)   0.500 us    |  tick();\n"
			  " ------------------------------------------\n"
			  " 0)    <idle>-0    =>     cat-7     \n"
			  " ------------------------------------------\n\n"
			  " 0)   3.000 us    |  } /* sleeper */\n");
}

TEST(a_call_that_migrates_never_folds_with_the_next)
{
	struct script s = script_defaults();

	script_start(&s);
	script_enter(&s, 1000, "schedule", NULL);
	s.next.at.cpu = 1;
	script_exit(&s, 2000, "schedule");
	script_enter(&s, 3000, "schedule", NULL);
	s.next.at.cpu = 0;
	script_exit(&s, 5000, "schedule");
	script_expect(&s, " 0)               |  schedule() {\n"
			  " 1)   1.000 us    |  } /* schedule */\n"
			  " 1)               |  schedule() {\n"
			  " 0)   2.000 us    |  }\n");
}

TEST(a_long_sleep_does_not_hold_back_its_opener)
{
	struct script s = script_defaults();

	script_start(&s);
	script_enter(&s, 0, "sleeper", NULL);
	script_put(&s, EVENT_TICK, NS_PER_SECOND, NULL);
	script_exit(&s, 2 * NS_PER_SECOND, "sleeper");
	script_expect(&s, " 0)               |  sleeper() {\n"
			  " 0) $ 2000000 us  |  }\n");
}

TEST(verbose_columns_tail_and_retaddr)
{
	struct script s = script_defaults();

	s.style.columns.abstime = s.style.columns.task = s.style.columns.flags = s.style.tail =
		s.style.retaddr = true;
	s.style.columns.cpu_digits = 2;
	s.style.columns.duration = false;
	s.next.at.task = (struct task){ .tid = 157, .comm = "busybox-long" };
	memcpy(s.next.at.flags, "b.s1.", FLAGS_SIZE);
	script_start(&s);
	script_enter(&s, 22816520999, "outer",
		     code_add_site(&s.code, 1, code_function(&s.code, "poll", 4, "e1000"), 0x1d1,
				   0x3e0));
	script_enter(&s, 22816521000, "inner",
		     code_add_site(&s.code, 0xffffffffc0a01000, NULL, 0, 0));
	script_exit(&s, 22816530000, "inner");
	script_exit(&s, 22816540000, "outer");
	script_expect(&s, "   22.816520 |    0)  busybox-157   |  b.s1. | outer() { /* "
			  "<-poll+0x1d1/0x3e0 [e1000] */\n"
			  "   22.816521 |    0)  busybox-157   |  b.s1. |   inner(); /* "
			  "<-0xffffffffc0a01000 */\n"
			  "   22.816540 |    0)  busybox-157   |  b.s1. | } /* outer */\n");
}

TEST(gaps_are_marked_and_get_no_duration)
{
	struct script s = script_defaults();

	script_start(&s);
	script_put(&s, EVENT_OPEN_CALL, 1000, "resumed");
	s.next.depth = 1;
	script_enter(&s, 2000, "abandoned", NULL);
	s.next.depth = 1;
	script_enter(&s, 3000, "sibling", NULL);
	script_exit(&s, 4000, "sibling");
	script_put(&s, EVENT_EXIT, 4500, "stray");
	script_exit(&s, 5000, "resumed");
	script_enter(&s, 6000, "running", NULL);
	script_expect(&s,
		      " 0)               |  resumed() { /* (no entry) */\n"
		      " 0)               |    abandoned() {\n"
		      " 0)               |    } /* abandoned (no exit) */\n"
		      " 0)   1.000 us    |    sibling();\n"
		      " 0)               |    /* stray: returned, but its entry was not seen */\n"
		      " 0)               |  } /* resumed (no entry) */\n"
		      " 0)               |  running() {\n"
		      " 0)               |  } /* running (unfinished) */\n");
	assert_int_equal(s.totals.calls, 1);
	assert_int_equal(s.totals.lost[LOSS_NO_EXIT], 1);
	assert_int_equal(s.totals.unfinished, 1);
}

TEST(a_threshold_keeps_the_tree_above_slow_calls)
{
	struct script s = script_defaults();

	s.threshold = 5000;
	script_start(&s);
	script_enter(&s, 0, "root", NULL);
	script_enter(&s, 1000, "quick", NULL);
	script_exit(&s, 5999, "quick");
	script_enter(&s, 6000, "slow", NULL);
	script_enter(&s, 7000, "quick", NULL);
	script_exit(&s, 8000, "quick");
	script_exit(&s, 11000, "slow");
	script_exit(&s, 12000, "root");
	script_enter(&s, 13000, "root", NULL);
	script_exit(&s, 14000, "root");
	script_expect(&s, " 0)               |  root() {\n"
			  " 0)   5.000 us    |    slow();\n"
			  " 0) + 12.000 us   |  }\n");
}

TEST(rust_and_cxx_names_are_demangled)
{
	struct script s = script_defaults();

	s.style.columns.duration = s.style.columns.cpu = false;
	script_start(&s);
	script_enter(&s, 0, "_RNvNtCs1234_6kernel5print11call_printk", NULL);
	script_enter(&s, 0, "_ZN2io4File4readEm", NULL);
	script_exit(&s, 0, "_ZN2io4File4readEm");
	script_exit(&s, 0, "_RNvNtCs1234_6kernel5print11call_printk");
	script_expect(&s, "kernel::print::call_printk() {\n  io::File::read();\n}\n");
}
