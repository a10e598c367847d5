/* How call sites become inline frames. */
#include "script.h"
#include "unit.h"

static struct script bare_script(void)
{
	struct script s = script_defaults();

	s.style.columns.duration = s.style.columns.cpu = false;
	return s;
}

static const struct inline_instance *inlined(struct script *s, const char *name,
					     const struct inline_instance *outer)
{
	return code_add_instance(&s->code, script_function(s, name), outer);
}

static const struct call_site *site(struct script *s, const char *host,
				    const struct inline_instance *instance)
{
	struct call_site *site = code_add_site(&s->code, 0, script_function(s, host), 0, 0);

	site->inlined = instance;
	return site;
}

static void leaf(struct script *s, const char *name, const struct call_site *site)
{
	script_enter(s, 0, name, site);
	script_exit(s, 0, name);
}

TEST(neighbours_share_an_inline_frame_and_two_copies_do_not)
{
	struct script s = bare_script();
	const struct inline_instance *first = inlined(&s, "helper", NULL);

	script_start(&s);
	script_enter(&s, 0, "root", site(&s, "caller", inlined(&s, "above_the_root", NULL)));
	leaf(&s, "a", site(&s, "root", first));
	leaf(&s, "b", site(&s, "root", inlined(&s, "nested", first)));
	leaf(&s, "c", site(&s, "root.cold", first));
	leaf(&s, "d", site(&s, "root", inlined(&s, "helper", NULL)));
	leaf(&s, "e", site(&s, "root", NULL));
	script_exit(&s, 0, "root");
	script_expect(&s, "root() {\n"
			  "  helper() { /* (inline) */\n"
			  "    a();\n"
			  "    nested() { /* (inline) */\n"
			  "      b();\n"
			  "    } /* nested (inline) */\n"
			  "    c();\n"
			  "  } /* helper (inline) */\n"
			  "  helper() { /* (inline) */\n"
			  "    d();\n"
			  "  } /* helper (inline) */\n"
			  "  e();\n"
			  "}\n");
}

TEST(an_inline_may_share_the_name_of_its_host)
{
	struct script s = bare_script();

	script_start(&s);
	script_enter(&s, 0, "walk", NULL);
	leaf(&s, "walk", site(&s, "walk", inlined(&s, "walk", NULL)));
	script_exit(&s, 0, "walk");
	script_expect(&s, "walk() {\n"
			  "  walk() { /* (inline) */\n"
			  "    walk();\n"
			  "  } /* walk (inline) */\n"
			  "}\n");
	assert_int_equal(s.totals.calls, 2);
}

TEST(an_untraced_caller_appears_only_around_its_inline_frames)
{
	struct script s = bare_script();

	script_start(&s);
	script_enter(&s, 0, "root", NULL);
	leaf(&s, "a", site(&s, "between", inlined(&s, "one", NULL)));
	leaf(&s, "b", site(&s, "between", inlined(&s, "two", NULL)));
	leaf(&s, "c", site(&s, "between", NULL));
	script_exit(&s, 0, "root");
	script_expect(&s, "root() {\n"
			  "  between() { /* (untraced) */\n"
			  "    one() { /* (inline) */\n"
			  "      a();\n"
			  "    } /* one (inline) */\n"
			  "    two() { /* (inline) */\n"
			  "      b();\n"
			  "    } /* two (inline) */\n"
			  "  } /* between (untraced) */\n"
			  "  c();\n"
			  "}\n");
}

TEST(a_tail_call_does_not_repeat_its_parents_inline_frames)
{
	struct script s = bare_script();
	const struct call_site *shared = site(&s, "root", inlined(&s, "helper", NULL));

	script_start(&s);
	script_enter(&s, 0, "root", NULL);
	script_enter(&s, 0, "jumper", shared);
	leaf(&s, "target", shared);
	script_exit(&s, 0, "jumper");
	script_exit(&s, 0, "root");
	script_expect(&s, "root() {\n"
			  "  helper() { /* (inline) */\n"
			  "    jumper() {\n"
			  "      target();\n"
			  "    }\n"
			  "  } /* helper (inline) */\n"
			  "}\n");
}

TEST(an_interrupt_keeps_its_own_depths_and_inline_frames)
{
	struct script s = bare_script();
	const struct inline_instance *helper = inlined(&s, "helper", NULL);

	script_start(&s);
	script_enter(&s, 0, "root", NULL);
	leaf(&s, "a", site(&s, "root", helper));
	s.next.level = 2;
	s.next.at.context = CONTEXT_HARDIRQ;
	s.next.depth = 0;
	leaf(&s, "handler", site(&s, "root", inlined(&s, "dispatch", NULL)));
	s.next.level = 0;
	s.next.at.context = CONTEXT_TASK;
	s.next.depth = 1;
	leaf(&s, "b", site(&s, "root", helper));
	script_exit(&s, 0, "root");
	script_expect(&s, "root() {\n"
			  "  helper() { /* (inline) */\n"
			  "    a();\n"
			  "    root() { /* (untraced) */\n"
			  "      dispatch() { /* (inline) */\n"
			  "        handler();\n"
			  "      } /* dispatch (inline) */\n"
			  "    } /* root (untraced) */\n"
			  "    b();\n"
			  "  } /* helper (inline) */\n"
			  "}\n");
}

/* A leaf in the level of hardirqs. */
static void interrupt(struct script *s, uint64_t time, const char *name)
{
	struct event task = s->next;

	s->next.level = 2;
	s->next.depth = 0;
	s->next.at.context = CONTEXT_HARDIRQ;
	script_enter(s, time, name, NULL);
	script_exit(s, time, name);
	s->next = task;
}

TEST(an_interrupt_is_only_in_the_inline_frames_that_go_on_after_it)
{
	struct script s = bare_script();
	const struct inline_instance *outer = inlined(&s, "outer", NULL);
	const struct inline_instance *inner = inlined(&s, "inner", outer);

	script_start(&s);
	script_enter(&s, 0, "root", NULL);
	leaf(&s, "a", site(&s, "root", inner));
	interrupt(&s, 0, "in_both");
	interrupt(&s, 0, "in_both_too");
	leaf(&s, "b", site(&s, "root", inner));
	interrupt(&s, 0, "in_outer");
	leaf(&s, "c", site(&s, "root", outer));
	interrupt(&s, 0, "before_a_call");
	leaf(&s, "d", site(&s, "root", NULL));
	leaf(&s, "e", site(&s, "between", inlined(&s, "other", NULL)));
	interrupt(&s, 0, "before_the_exit");
	script_exit(&s, 0, "root");
	script_expect(&s, "root() {\n"
			  "  outer() { /* (inline) */\n"
			  "    inner() { /* (inline) */\n"
			  "      a();\n"
			  "      in_both();\n"
			  "      in_both_too();\n"
			  "      b();\n"
			  "    } /* inner (inline) */\n"
			  "    in_outer();\n"
			  "    c();\n"
			  "  } /* outer (inline) */\n"
			  "  before_a_call();\n"
			  "  d();\n"
			  "  between() { /* (untraced) */\n"
			  "    other() { /* (inline) */\n"
			  "      e();\n"
			  "    } /* other (inline) */\n"
			  "  } /* between (untraced) */\n"
			  "  before_the_exit();\n"
			  "}\n");
}

TEST(other_tasks_keep_their_place_while_an_interrupt_is_in_doubt_and_the_doubt_ends)
{
	struct script s = bare_script();
	const struct call_site *from = site(&s, "root", inlined(&s, "helper", NULL));

	script_start(&s);
	script_enter(&s, 0, "root", NULL);
	leaf(&s, "a", from);
	interrupt(&s, 0, "first");

	struct event task = s.next;

	s.next.stack++;
	s.next.depth = 0;
	leaf(&s, "elsewhere", NULL);
	s.next = task;
	leaf(&s, "b", from);
	interrupt(&s, 0, "second");
	script_enter(&s, NS_PER_SECOND, "much_later", from);
	script_exit(&s, NS_PER_SECOND, "much_later");
	interrupt(&s, NS_PER_SECOND, "last");
	script_expect(&s, "root() {\n"
			  "  helper() { /* (inline) */\n"
			  "    a();\n"
			  "    first();\n"
			  "elsewhere();\n"
			  "    b();\n"
			  "  } /* helper (inline) */\n"
			  "  second();\n"
			  "  helper() { /* (inline) */\n"
			  "    much_later();\n"
			  "  } /* helper (inline) */\n"
			  "  last();\n"
			  "} /* root (unfinished) */\n");
}

TEST(an_interrupt_of_any_length_leaves_the_depths_right)
{
	struct script s = bare_script();
	const struct call_site *from = site(&s, "root", inlined(&s, "helper", NULL));

	s.threshold = 1;
	script_start(&s);
	script_enter(&s, 0, "root", NULL);
	script_enter(&s, 0, "a", from);
	script_exit(&s, 1, "a");
	for (int i = 0; i < 20000; i++)
		interrupt(&s, 1, "quick");
	script_enter(&s, 1, "b", from);
	script_exit(&s, 2, "b");
	script_exit(&s, 2, "root");
	script_expect(&s, "root() {\n"
			  "  helper() { /* (inline) */\n"
			  "    a();\n"
			  "  } /* helper (inline) */\n"
			  "  helper() { /* (inline) */\n"
			  "    b();\n"
			  "  } /* helper (inline) */\n"
			  "}\n");
}
