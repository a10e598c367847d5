/* Every option, and how its value is read. */
#include "cmd/option_table.h"

#include <string.h>

#include "base/clock.h"
#include "base/parse.h"
#include "capture/callees.h"

#define LEAST_RING_SIZE 1024
#define MOST_RING_SIZE (1 << 30)

static int valid(bool ok)
{
	return ok ? 0 : -EINVAL;
}

/* perf also takes "noirqs=1" and "noirqs=0". */
static int set_flag(void *field, const char *text)
{
	uint64_t on = true;
	bool ok = !text || parse_number(text, 0, 1, &on);

	*(bool *)field = on;
	return valid(ok);
}

static int set_verbose(void *field, const char *text)
{
	log_verbose = true;
	return 0;
}

static int set_text(void *field, const char *text)
{
	*(const char **)field = text;
	return valid(*text);
}

static int add_patterns(void *field, const char *text)
{
	return patterns_add(field, text);
}

static int set_count(uint32_t *field, const char *text, uint32_t least, uint32_t most)
{
	uint64_t count = 0;
	bool ok = parse_number(text, least, most, &count);

	*field = count;
	return valid(ok);
}

static int set_depth(void *field, const char *text)
{
	return set_count(field, text, 0, EVENT_MAX_DEPTH);
}

static int set_copies(void *field, const char *text)
{
	return set_count(field, text, 1, MAX_COPIES);
}

static int set_callees(void *field, const char *text)
{
	return set_count(field, text, 1, MAX_CALLEE_LEVELS);
}

static int set_seconds(void *field, const char *text)
{
	return valid(parse_time(text, NS_PER_SECOND, field) && *(uint64_t *)field);
}

static int set_milliseconds(void *field, const char *text)
{
	return valid(parse_time(text, NS_PER_MS, field));
}

static int set_microseconds(void *field, const char *text)
{
	return valid(parse_time(text, NS_PER_US, field));
}

static int set_time_with_unit(void *field, const char *text)
{
	return valid(parse_time(text, 0, field));
}

static int set_ring_size(void *field, const char *text)
{
	uint64_t *size = field;

	return valid(parse_size(text, size) && *size >= LEAST_RING_SIZE && *size <= MOST_RING_SIZE);
}

static int add_ids(void *field, const char *text)
{
	struct id_list *ids = field;
	autofree char *copy = must_strdup(text);
	size_t before = ids->count;
	uint64_t id;

	/* pgrep and pidof separate with newlines and blanks. */
	for (char *rest = copy, *word; (word = strsep(&rest, ", \n"));) {
		if (*word && !parse_number(word, 1, TID_LIMIT - 1, &id))
			return -EINVAL;
		if (*word)
			*array_add(ids) = id;
	}
	return valid(ids->count > before);
}

static int add_cpus(void *field, const char *text)
{
	bool **cpus = field;

	*cpus = *cpus ?: must_alloc(MAX_CPUS, sizeof(bool));
	return valid(parse_ranges(text, *cpus, MAX_CPUS));
}

static int add_comm(void *field, const char *text)
{
	struct strings *comms = field;

	strings_add(comms, text);
	return valid(*text && comms->count <= MAX_COMMS);
}

static int set_error(void *field, const char *text)
{
	*(int *)field = text ? errno_parse(text) : ANY_ERROR;
	return valid(*(int *)field);
}

/* Stores the index of `text` among `words`, in an enum. */
static int set_word(unsigned int *field, const char *text, const char *const *words, size_t count)
{
	for (unsigned int i = 0; i < count; i++) {
		if (words[i] && strcmp(words[i], text) == 0) {
			*field = i;
			return 0;
		}
	}
	return -EINVAL;
}

static int set_tracer(void *field, const char *text)
{
	static const char *const words[] = {
		[TRACER_GRAPH] = "function_graph", [TRACER_FUNCTION] = "function"
	};

	return set_word(field, text, words, ARRAY_SIZE(words));
}

static int set_attach(void *field, const char *text)
{
	static const char *const words[] = {
		[ATTACH_AUTO] = "auto",
		[ATTACH_FENTRY] = "fentry",
		[ATTACH_FENTRY_MULTI_ONLY] = "fentry.multi",
		[ATTACH_KPROBE] = "kprobe.multi",
	};

	return set_word(field, strcmp(text, "kprobe") == 0 ? "kprobe.multi" : text, words,
			ARRAY_SIZE(words));
}

static int require_inline(void *field, const char *text)
{
	*(enum inline_mode *)field = INLINE_REQUIRED;
	return 0;
}

static int decline_inline(void *field, const char *text)
{
	*(enum inline_mode *)field = INLINE_OFF;
	return 0;
}

#define AT(member) offsetof(struct options, member)
#define HEADING(text)          \
	{                      \
		.help = (text) \
	}
#define FLAG(name, letter, commands, member, help)                                 \
	{                                                                          \
		name, letter, NULL, commands, set_flag, AT(member), help, "0 or 1" \
	}

#define ALL (FOR_TRACE | FOR_LIST | FOR_DOCTOR)
#define LIVE FOR_TRACE
#define A_TIME "a time such as 500ms, 2s or 1m"

/* clang-format off */
static const struct option_spec graph_opts[] = {
	FLAG("args", 0, ALL, values.args, "arguments"),
	FLAG("retval", 0, ALL, values.retval, "return values"),
	FLAG("retval-hex", 0, ALL, values.hex, "return values, in hexadecimal"),
	FLAG("retaddr", 0, ALL, retaddr, "the caller of each call"),
	FLAG("nosleep-time", 0, ALL, live.collector.sleep_time, "leave out time switched out"),
	FLAG("noirqs", 0, ALL, live.collector.no_irqs, "leave out calls in hardirqs and NMIs"),
	FLAG("verbose", 0, ALL, verbose_columns, "time, task and flags columns"),
	FLAG("tail", 0, ALL, tail, "name every closing brace"),
	FLAG("noduration", 0, ALL, no_duration, "no duration column"),
	{ "thresh", 0, "US", ALL, set_microseconds, AT(threshold),
	  "leave out calls quicker than this", "a number of microseconds" },
	{ "depth", 0, "N", ALL, set_depth, AT(live.collector.max_depth),
	  "keep only N levels of calls", "a number up to 1024" },
	{},
};

static const struct option_spec func_opts[] = {
	FLAG("call-graph", 0, ALL, call_graph, "the kernel stack after each line"),
	FLAG("irq-info", 0, ALL, irq_info, "the flags column"),
	{},
};

const struct option_spec option_table[] = {
	HEADING("Functions (repeatable; GLOB, GLOB:mod:MODULE or @FILE)"),
	{ "graph-funcs", 'G', "GLOB", LIVE, add_patterns, AT(live.functions.roots),
	  "roots: keep only calls at or beneath one" },
	{ "trace-funcs", 'T', "GLOB", LIVE, add_patterns, AT(live.functions.traced),
	  "trace just these and the roots" },
	{ "notrace-funcs", 'N', "GLOB", LIVE, add_patterns, AT(live.functions.never),
	  "never trace these" },
	{ "nograph-funcs", 'g', "GLOB", LIVE, add_patterns, AT(live.functions.hidden),
	  "neither these nor anything beneath them" },
	{ "callees", 0, "N", LIVE, set_callees, AT(live.plan.callees),
	  "trace N levels of direct calls beneath the roots", "a number from 1 to 32" },
	{ "learn", 0, "TIME", LIVE, set_seconds, AT(live.learn),
	  "watch everything for TIME, then trace only what ran", A_TIME },
	{ "save-list", 0, "FILE", LIVE, set_text, AT(live.learned_list),
	  "save what --learn saw, for -T @FILE", "a file name" },
	FLAG("funcs", 'F', FOR_TRACE, list_functions, "the same as 'bpfgraph list'"),

	HEADING("Tasks"),
	{ "pid", 'p', "PIDS", LIVE, add_ids, AT(live.tasks.pids),
	  "these processes", "process ids such as 412,977" },
	{ "tid", 0, "TIDS", LIVE, add_ids, AT(live.tasks.tids),
	  "these threads", "thread ids such as 412,977" },
	{ "cpu", 'C', "CPUS", LIVE, add_cpus, AT(live.tasks.cpus),
	  "graphs that begin on these CPUs", "CPUs such as 0,2-5" },
	FLAG("all-cpus", 'a', LIVE, live.all_tasks, "every task, while the command runs"),
	{ "comm", 0, "NAME", LIVE, add_comm, AT(live.tasks.comms),
	  "tasks of this name, which may end in *; repeatable", "a task name, at most 8 times" },
	FLAG("no-inherit", 0, LIVE, live.tasks.no_inherit, "do not follow new children"),
	FLAG("inherit", 0, LIVE, inherit, "follow them (the default, except in 'bpfgraph ftrace')"),
	{ "delay", 'D', "MS", LIVE, set_milliseconds, AT(live.delay),
	  "begin this long after the command", "a number of milliseconds" },
	{ "duration", 0, "TIME", LIVE, set_seconds, AT(live.duration), "stop after TIME", A_TIME },

	HEADING("Whole root calls"),
	{ "slower-than", 0, "TIME", LIVE, set_time_with_unit, AT(root_test.slower_than),
	  "keep those that took this long", "a time with its unit, such as 200us or 10ms" },
	{ "errors", 0, "[=ERRNO]", LIVE, set_error, AT(root_test.error),
	  "keep those that failed, and mark where the error began", "an errno such as ENOENT or 2" },
	FLAG("by-task", 0, FOR_TRACE, by_task, "print each in one piece, not in time order"),
	FLAG("stack", 0, FOR_TRACE, stack, "print the kernel stack above each"),

	HEADING("Display"),
	{ "graph-opts", 0, "LIST", LIVE, .help = "any of these, with commas:", .parts = graph_opts },
	FLAG("pretty", 0, LIVE, values.pretty, "values with names and strings; colour on a terminal"),
	{ "tracer", 't', "NAME", FOR_TRACE, set_tracer, AT(tracer),
	  "function_graph, or function for a flat list", "function_graph or function" },
	{ "func-opts", 0, "LIST", FOR_TRACE, .help = "for -t function:", .parts = func_opts },
	{ "output", 'o', "FILE", ALL, set_text, AT(output), "write the result to FILE", "a file name" },

	HEADING("Inline frames"),
	{ "inline", 0, NULL, ALL, require_inline, AT(live.debug.mode),
	  "insist on them; may download DWARF from DEBUGINFOD_URLS" },
	{ "no-inline", 0, NULL, ALL, decline_inline, AT(live.debug.mode), "do without them" },
	{ "vmlinux", 'k', "FILE", ALL, set_text, AT(live.debug.vmlinux),
	  "the kernel image with DWARF", "a file name" },
	FLAG("srcline", 0, FOR_TRACE, srcline, "add the file and line of each call"),
	FLAG("full-source-path", 0, FOR_TRACE, full_source_path, "the same, with folders"),

	HEADING("Collection"),
	{ "buffer-size", 'm', "SIZE", LIVE, set_ring_size, AT(live.collector.ring_size),
	  "the ring of each CPU (16M, less past 16 CPUs)", "a size from 1K to 1G, such as 64M" },
	{ "copies", 0, "N", LIVE, set_copies, AT(live.plan.copies),
	  "copies of each program (3 if the kernel preempts, else 1)", "a number from 1 to 8" },
	{ "attach", 0, "KIND", LIVE | FOR_LIST, set_attach, AT(live.attach),
	  "auto, fentry, fentry.multi or kprobe.multi", "auto, fentry, fentry.multi or kprobe.multi" },
	FLAG("dry-run", 0, LIVE, dry_run, "print the attach plan and its memory, and stop"),

	HEADING("General"),
	{ "verbose", 'v', NULL, ALL, set_verbose, 0, "explain more on standard error" },
	FLAG("help", 'h', ALL, help, "print this"),
	{},
};
/* clang-format on */
