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
	s.next.lane = 2;
	s.next.depth = 0;
	leaf(&s, "handler", site(&s, "root", inlined(&s, "dispatch", NULL)));
	s.next.lane = 0;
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
