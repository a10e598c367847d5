/* Keeping whole root calls, and finding where an error began. */
#include "script.h"
#include "unit.h"

static struct script gated_script(struct root_test test, size_t limit)
{
	struct script s = script_defaults();

	s.style.columns.duration = s.style.columns.cpu = false;
	s.options.values.retval = test.error != 0;
	s.root_test = test;
	s.root_limit = limit;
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

TEST(a_long_root_keeps_its_latest_calls_and_counts_the_rest)
{
	struct script s = gated_script((struct root_test){ .error = ANY_ERROR }, 4);

	script_start(&s);
	script_enter(&s, 0, "root", NULL);
	for (int i = 0; i < 1000; i++)
		leaf(&s, "fine", 0);
	leaf(&s, "failing", -EIO);
	script_return(&s, 0, "root", -EIO);
	script_expect(&s, "root() {\n"
			  "  /* 1000 earlier calls in this root are left out */\n"
			  "  failing(); /* ret=-5 (origin) */\n"
			  "} /* root ret=-5 */\n");
	assert_int_equal(s.roots.omitted_calls, 1000);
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
