/* Keeping whole root calls, and finding where an error began. */
#include <stdio.h>

#include "script.h"
#include "unit.h"

static struct script gated_script(struct root_test test, size_t limit)
{
	struct script s = script_defaults();

	s.style.columns.duration = s.style.columns.cpu = false;
	s.options.values.retval = test.error != 0;
	s.root_test = test;
	s.root_limits = (struct root_limits){ limit, SIZE_MAX };
	return s;
}

static void leaf(struct script *s, const char *name, int64_t value)
{
	script_enter(s, 0, name, NULL);
	script_return(s, 0, name, value);
}

TEST(a_handled_error_is_not_the_origin)
{
	struct script s = gated_script((struct root_test){ .error = ANY_ERROR }, 100);

	script_start(&s);
	leaf(&s, "root", 0);
	script_enter(&s, 0, "root", NULL);
	script_enter(&s, 0, "first_try", NULL);
	script_enter(&s, 0, "deeper", NULL);
	leaf(&s, "deepest", -EINVAL);
	script_return(&s, 0, "deeper", -EINVAL);
	script_return(&s, 0, "first_try", -EINVAL);
	script_enter(&s, 0, "second_try", NULL);
	leaf(&s, "other_error", -ENOENT);
	script_return(&s, 0, "second_try", -EINVAL);
	script_enter(&s, 0, "clean_up", NULL);
	leaf(&s, "ignored", -EINVAL);
	script_return(&s, 0, "clean_up", 0);
	script_return(&s, 0, "root", -EINVAL);
	script_expect(&s, "root() {\n"
			  "  first_try() {\n"
			  "    deeper() {\n"
			  "      deepest(); /* ret=-22 */\n"
			  "    } /* deeper ret=-22 */\n"
			  "  } /* first_try ret=-22 */\n"
			  "  second_try() {\n"
			  "    other_error(); /* ret=-2 */\n"
			  "  } /* second_try ret=-22 (origin) */\n"
			  "  clean_up() {\n"
			  "    ignored(); /* ret=-22 */\n"
			  "  } /* clean_up ret=0x0 */\n"
			  "} /* root ret=-22 */\n");
	assert_int_equal(s.roots.seen, 2);
	assert_int_equal(s.roots.kept, 1);
}

TEST(an_error_in_an_interrupt_is_not_the_origin)
{
	struct script s = gated_script((struct root_test){ .error = EIO }, 100);

	script_start(&s);
	leaf(&s, "root", -ENOENT);
	script_enter(&s, 0, "root", NULL);
	s.next.at.context = CONTEXT_HARDIRQ;
	leaf(&s, "handler", -EIO);
	script_return(&s, 0, "root", -EIO);
	script_expect(&s, "root() {\n  handler(); /* ret=-5 */\n} /* root ret=-5 (origin) */\n");
}

TEST(an_origin_is_in_doubt_if_anything_beneath_it_went_unseen)
{
	struct script s = gated_script((struct root_test){ .error = ANY_ERROR }, 100);

	script_start(&s);
	leaf(&s, "opaque", -EIO);
	script_enter(&s, 0, "opaque", NULL);
	leaf(&s, "seen", -EIO);
	script_return(&s, 0, "opaque", -EIO);
	script_enter(&s, 0, "with_a_gap", NULL);
	s.next.lost_events = 2;
	script_put(&s, EVENT_LOSS, 0, NULL);
	script_return(&s, 0, "with_a_gap", -EIO);
	script_expect(&s, "opaque(); /* ret=-5 (at or beneath) */\n"
			  "opaque() {\n"
			  "  seen(); /* ret=-5 (origin) */\n"
			  "} /* opaque ret=-5 */\n"
			  "CPU:0 [LOST 2 EVENTS]\n"
			  "with_a_gap(); /* ret=-5 (at or beneath) */\n");
}

/* The error begins early, and a long clean-up follows. */
static void fail_then_clean_up(struct script *s)
{
	script_start(s);
	script_enter(s, 0, "root", NULL);
	script_enter(s, 0, "attempt", NULL);
	leaf(s, "failing", -EIO);
	script_return(s, 0, "attempt", -EIO);
	for (int i = 0; i < 1000; i++)
		leaf(s, "fine", i);
	script_return(s, 0, "root", -EIO);
}

#define FAILED_ATTEMPT                           \
	"root() {\n"                             \
	"  attempt() {\n"                        \
	"    failing(); /* ret=-5 (origin) */\n" \
	"  } /* attempt ret=-5 */\n"

TEST(a_long_root_comes_out_whole_with_its_origin)
{
	struct script s = gated_script((struct root_test){ .error = ANY_ERROR }, 50);
	static char expected[32768] = FAILED_ATTEMPT;
	char *end = expected + strlen(expected);

	for (int i = 0; i < 1000; i++)
		end += sprintf(end, "  fine(); /* ret=0x%x */\n", i);
	strcpy(end, "} /* root ret=-5 */\n");
	fail_then_clean_up(&s);
	script_expect(&s, expected);
	assert_int_equal(s.roots.omitted_calls, 0);
}

TEST(a_root_past_all_room_keeps_its_origin_and_latest_calls_and_counts_the_rest)
{
	struct script s = gated_script((struct root_test){ .error = ANY_ERROR }, 2);

	s.root_limits.packed_bytes = 0;
	fail_then_clean_up(&s);
	script_expect(&s, FAILED_ATTEMPT "CPU:0 [LOST 1990 EVENTS]\n"
					 "  /* 995 earlier calls in this root are left out */\n"
					 "  fine(); /* ret=0x3e3 */\n"
					 "  fine(); /* ret=0x3e4 */\n"
					 "  fine(); /* ret=0x3e5 */\n"
					 "  fine(); /* ret=0x3e6 */\n"
					 "  fine(); /* ret=0x3e7 */\n"
					 "} /* root ret=-5 */\n");
	assert_int_equal(s.roots.omitted_calls, 995);
}

TEST(a_long_root_that_is_already_slow_stays_whole)
{
	struct script s = gated_script((struct root_test){ .slower_than = 100 }, 2);

	script_start(&s);
	script_enter(&s, 0, "quick", NULL);
	script_exit(&s, 99, "quick");
	script_enter(&s, 100, "slow", NULL);
	for (int i = 0; i < 3; i++) {
		script_enter(&s, 200 + i, "step", NULL);
		script_exit(&s, 200 + i, "step");
	}
	script_exit(&s, 300, "slow");
	script_expect(&s, "slow() {\n  step();\n  step();\n  step();\n}\n");
}
