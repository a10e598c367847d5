/* Every option, and how its value is read. */
#include "cmd/option_table.h"

#include <string.h>

#include "base/clock.h"
#include "base/parse.h"
#include "capture/callees.h"

#define LEAST_RING_SIZE 1024
#define LEAST_RECORDING_SIZE (64 << 10)
#define MOST_RING_SIZE (1 << 30)

static int valid(bool ok)
{
	return ok ? 0 : -EINVAL;
}

/* perf also takes "noirqs=1" and "noirqs=0". */
int option_flag(void *field, const char *text)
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

int option_text(void *field, const char *text)
{
	*(const char **)field = text;
	return valid(*text);
}

static int add_patterns(void *field, const char *text)
{
	return patterns_add(field, text);
}

int option_count(uint32_t *field, const char *text, uint32_t least, uint32_t most)
{
	uint64_t count = 0;
	bool ok = parse_number(text, least, most, &count);

	*field = count;
	return valid(ok);
}

static int set_depth(void *field, const char *text)
{
	return option_count(field, text, 0, EVENT_MAX_DEPTH);
}

static int set_copies(void *field, const char *text)
{
	return option_count(field, text, 1, MAX_COPIES);
}

static int set_callees(void *field, const char *text)
{
	return option_count(field, text, 1, MAX_CALLEE_LEVELS);
}

int option_seconds(void *field, const char *text)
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

static int add_text(void *field, const char *text)
{
	strings_add(field, text);
	return valid(*text);
}

int option_by_container(void *field, const char *text)
{
	return valid(*(bool *)field = strcmp(text, "container") == 0);
}

static int set_error(void *field, const char *text)
{
	*(int *)field = text ? errno_parse(text) : ANY_ERROR;
	return valid(*(int *)field);
}

int option_word(unsigned int *field, const char *text, const char *const *words, size_t count)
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

	return option_word(field, text, words, ARRAY_SIZE(words));
}

static int set_attach(void *field, const char *text)
{
	static const char *const words[] = {
		[ATTACH_AUTO] = "auto",
		[ATTACH_FENTRY] = "fentry",
		[ATTACH_FENTRY_MULTI_ONLY] = "fentry.multi",
		[ATTACH_KPROBE] = "kprobe.multi",
	};

	return option_word(field, strcmp(text, "kprobe") == 0 ? "kprobe.multi" : text, words,
			   ARRAY_SIZE(words));
}

int option_recording_size(void *field, const char *text)
{
	uint64_t *size = field;

	return valid(parse_size(text, size) && *size >= LEAST_RECORDING_SIZE);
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
#define FLAG(name, letter, groups, member, help) OPTION_FLAG(name, letter, groups, AT(member), help)
#define HEADING OPTION_HEADING
#define A_TIME "a time such as 500ms, 2s or 1m"

/* clang-format off */
static const struct option_spec graph_opts[] = {
	FLAG("args", 0, 0, values.args, "arguments"),
	FLAG("retval", 0, 0, values.retval, "return values"),
	FLAG("retval-hex", 0, 0, values.hex, "return values, in hexadecimal"),
	FLAG("retaddr", 0, 0, retaddr, "the caller of each call"),
	FLAG("nosleep-time", 0, 0, live.collector.sleep_time, "leave out time switched out"),
	FLAG("noirqs", 0, 0, live.collector.no_irqs, "leave out calls in hardirqs and NMIs"),
	FLAG("verbose", 0, 0, verbose_columns, "time, task and flags columns"),
	FLAG("container", 0, 0, containers, "the container of each root call"),
	FLAG("tail", 0, 0, tail, "name every closing brace"),
	FLAG("noduration", 0, 0, no_duration, "no duration column"),
	{ "thresh", 0, "US", 0, set_microseconds, AT(threshold),
	  "leave out calls quicker than this", "a number of microseconds" },
	{ "depth", 0, "N", 0, set_depth, AT(live.collector.max_depth),
	  "keep only N levels of calls", "a number up to 1024" },
	{},
};

static const struct option_spec func_opts[] = {
	FLAG("call-graph", 0, 0, call_graph, "the kernel stack after each line"),
	FLAG("irq-info", 0, 0, irq_info, "the flags column"),
	{},
};

const struct option_spec option_table[] = {
	HEADING("Functions (repeatable; GLOB, GLOB:mod:MODULE or @FILE)"),
	{ "graph-funcs", 'G', "GLOB", OPTIONS_FILTER, add_patterns, AT(live.functions.roots),
	  "roots: keep only calls at or beneath one" },
	{ "trace-funcs", 'T', "GLOB", OPTIONS_FILTER, add_patterns, AT(live.functions.traced),
	  "trace just these and the roots" },
	{ "notrace-funcs", 'N', "GLOB", OPTIONS_FILTER, add_patterns, AT(live.functions.never),
	  "never trace these" },
	{ "nograph-funcs", 'g', "GLOB", OPTIONS_FILTER, add_patterns, AT(live.functions.hidden),
	  "neither these nor anything beneath them" },
	{ "callees", 0, "N", OPTIONS_LIVE, set_callees, AT(live.plan.callees),
	  "trace N levels of direct calls beneath the roots", "a number from 1 to 32" },
	{ "learn", 0, "TIME", OPTIONS_LIVE, option_seconds, AT(live.learn),
	  "watch everything for TIME, then trace only what ran", A_TIME },
	{ "save-list", 0, "FILE", OPTIONS_LIVE, option_text, AT(live.learned_list),
	  "save what --learn saw, for -T @FILE", "a file name" },
	FLAG("funcs", 'F', OPTIONS_GRAPH, list_functions, "the same as 'bpfgraph list'"),

	HEADING("Tasks"),
	{ "pid", 'p', "PIDS", OPTIONS_FILTER, add_ids, AT(live.tasks.pids),
	  "these processes", "process ids such as 412,977" },
	{ "tid", 0, "TIDS", OPTIONS_FILTER, add_ids, AT(live.tasks.tids),
	  "these threads", "thread ids such as 412,977" },
	{ "cpu", 'C', "CPUS", OPTIONS_FILTER, add_cpus, AT(live.tasks.cpus),
	  "graphs that begin on these CPUs", "CPUs such as 0,2-5" },
	FLAG("all-cpus", 'a', OPTIONS_FILTER, live.all_tasks, "every task, while the command runs"),
	{ "comm", 0, "NAME", OPTIONS_FILTER, add_comm, AT(live.tasks.comms),
	  "tasks of this name, which may end in *; repeatable", "a task name, at most 8 times" },
	{ "cgroup", 0, "PATH", OPTIONS_FILTER, add_text, AT(live.tasks.cgroups.paths),
	  "tasks in this cgroup or beneath it; repeatable", "a path such as /system.slice" },
	{ "container", 0, "NAME", OPTIONS_FILTER, add_text, AT(live.tasks.cgroups.containers),
	  "the same for a container or unit, by name or id prefix", "a name or an id" },
	FLAG("no-inherit", 0, OPTIONS_FILTER, live.tasks.no_inherit, "do not follow new children"),
	FLAG("inherit", 0, OPTIONS_FILTER, inherit, "follow them (the default, except in 'bpfgraph ftrace')"),
	{ "delay", 'D', "MS", OPTIONS_FILTER, set_milliseconds, AT(live.delay),
	  "begin this long after the command", "a number of milliseconds" },
	{ "duration", 0, "TIME", OPTIONS_FILTER, option_seconds, AT(live.duration), "stop after TIME", A_TIME },

	HEADING("Whole root calls"),
	{ "slower-than", 0, "TIME", OPTIONS_FILTER, set_time_with_unit, AT(root_test.slower_than),
	  "keep those that took this long", "a time with its unit, such as 200us or 10ms" },
	{ "errors", 0, "[=ERRNO]", OPTIONS_FILTER, set_error, AT(root_test.error),
	  "keep those that failed, and mark where the error began", "an errno such as ENOENT or 2" },
	FLAG("by-task", 0, OPTIONS_GRAPH, by_task, "print each in one piece, not in time order"),
	FLAG("stack", 0, OPTIONS_GRAPH, stack, "print the kernel stack above each"),

	HEADING("Display"),
	{ "graph-opts", 0, "LIST", OPTIONS_FILTER, .help = "any of these, with commas:", .parts = graph_opts },
	FLAG("pretty", 0, OPTIONS_FILTER, values.pretty, "values with names and strings; colour on a terminal"),
	{ "tracer", 't', "NAME", OPTIONS_GRAPH, set_tracer, AT(tracer),
	  "function_graph, or function for a flat list", "function_graph or function" },
	{ "func-opts", 0, "LIST", OPTIONS_GRAPH, .help = "for -t function:", .parts = func_opts },

	HEADING("Inline frames"),
	{ "inline", 0, NULL, OPTIONS_DWARF, require_inline, AT(live.debug.mode),
	  "insist on them; may download DWARF from DEBUGINFOD_URLS" },
	{ "no-inline", 0, NULL, OPTIONS_DWARF, decline_inline, AT(live.debug.mode), "do without them" },
	{ "vmlinux", 'k', "FILE", OPTIONS_DWARF, option_text, AT(live.debug.vmlinux),
	  "the kernel image with DWARF", "a file name" },
	FLAG("srcline", 0, OPTIONS_LINES, srcline, "add the file and line of each call"),
	FLAG("full-source-path", 0, OPTIONS_LINES, full_source_path, "the same, with folders"),

	HEADING("Collection"),
	{ "buffer-size", 'm', "SIZE", OPTIONS_LIVE, set_ring_size, AT(live.collector.ring_size),
	  "the ring of each CPU (16M, less past 16 CPUs)", "a size from 1K to 1G, such as 64M" },
	{ "copies", 0, "N", OPTIONS_LIVE, set_copies, AT(live.plan.copies),
	  "copies of each program (1; with preemption 3, and 4 for entries)", "a number from 1 to 8" },
	{ "attach", 0, "KIND", OPTIONS_ATTACH, set_attach, AT(live.attach),
	  "auto, fentry, fentry.multi or kprobe.multi", "auto, fentry, fentry.multi or kprobe.multi" },
	FLAG("dry-run", 0, OPTIONS_LIVE, dry_run, "print the attach plan and its memory, and stop"),

	HEADING("Files"),
	{ "input", 'i', "FILE", OPTIONS_INPUT, option_text, AT(input),
	  "read a recording or function_graph text; - is standard input", "a file name" },
	{ "output", 'o', "FILE", OPTIONS_GENERAL, option_text, AT(output),
	  "write the result to FILE", "a file name" },
	{ "record", 0, "FILE", OPTIONS_ALSO_RECORD, option_text, AT(record),
	  "also save a recording", "a file name" },
	{ "max-size", 0, "SIZE", OPTIONS_RECORDING, option_recording_size, AT(max_size),
	  "stop when the recording is this large (1G)", "a size of 64K or more, such as 200M" },

	HEADING("General"),
	{ "verbose", 'v', NULL, OPTIONS_GENERAL, set_verbose, 0, "explain more on standard error" },
	FLAG("help", 'h', OPTIONS_GENERAL, help, "print this"),
	{},
};
/* clang-format on */
