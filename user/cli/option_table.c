/* Every option, and how its value is read. */
#include "cli/option_table.h"

#include "base/parse.h"
#include "plan/callees.h"

#define LEAST_RING_SIZE 1024
#define LEAST_RECORDING_SIZE (64 << 10)
#define MOST_RING_SIZE (UINT64_C(1) << 31) /* a power of two, which the kernel takes in 32 bits */

static int valid(bool ok)
{
	return ok ? 0 : -EINVAL;
}

/* perf also takes "noirqs=1" and "noirqs=0". */
int option_flag(void *field, const char *text)
{
	uint64_t on = true;
	bool ok = !text || parse_number(text, 0, INT32_MAX, &on);

	*(bool *)field = on;
	return valid(ok);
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

int option_parse(const struct option_spec *spec, void *field, const char *text)
{
	uint64_t number = spec->least;

	if (spec->parse)
		return spec->parse(field, text);
	if (spec->unit)
		return valid(parse_time(text, spec->unit == NEEDS_UNIT ? 0 : spec->unit, field) &&
			     *(uint64_t *)field >= spec->least);
	if (spec->words)
		number = text_index(text, spec->words, spec->most + 1);
	else if (text && !parse_number(text, spec->least, spec->most, &number))
		return -EINVAL;
	*(uint32_t *)field = number;
	return valid(number <= spec->most);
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

/* A name, or the start of one if it ends in '*'. */
static int add_comm(void *field, const char *text)
{
	struct scope *scope = field;
	size_t length = strlen(text);

	if (!length || scope->calls.comm_count == MAX_COMMS)
		return -EINVAL;

	struct comm_filter *filter = &scope->calls.comms[scope->calls.comm_count++];
	bool prefix = text[length - 1] == '*';
	size_t kept = MIN(length - prefix, COMM_SIZE - 1);

	memcpy(filter->value, text, kept);
	memset(filter->mask, 0xff, kept + !prefix);
	strings_add(&scope->comms, text);
	return 0;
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

static int add_expression(struct expression_list *list, const char *option, const char *text,
			  bool takes_functions)
{
	struct expression *expression;

	if (list->count == MAX_TERMS)
		return fail(E2BIG, "%s can be given at most %d times", option, MAX_TERMS);

	int error = expression_create(&expression, option, text, takes_functions);

	if (!error)
		*array_add(list) = expression;
	return error;
}

static int add_where(void *field, const char *text)
{
	return add_expression(field, "--where", text, false);
}

static int add_shown(void *field, const char *text)
{
	return add_expression(field, "--show", text, true);
}

static int set_by(void *field, const char *text)
{
	struct expressions *expressions = field;

	if (expressions->by || (expressions->by_container && strcmp(text, "container") != 0))
		return fail(EINVAL, "--by takes one expression, and can be given only once");
	expressions->by_container = strcmp(text, "container") == 0;
	return expressions->by_container ? 0 :
					   expression_create(&expressions->by, "--by", text, true);
}

static int set_error(void *field, const char *text)
{
	*(int *)field = text ? errno_parse(text) : ANY_ERROR;
	return valid(*(int *)field);
}

static const char *const tracers[] = {
	[TRACER_GRAPH] = "function_graph", [TRACER_FUNCTION] = "function"
};

static int set_attach(void *field, const char *text)
{
	static const char *const words[] = {
		[ATTACH_AUTO] = "auto",
		[ATTACH_FENTRY] = "fentry",
		[ATTACH_FENTRY_MULTI_ONLY] = "fentry.multi",
		[ATTACH_KPROBE] = "kprobe.multi",
	};

	return option_parse(&(struct option_spec){ WORDS(words) }, field,
			    strcmp(text, "kprobe") == 0 ? "kprobe.multi" : text);
}

int option_recording_size(void *field, const char *text)
{
	uint64_t *size = field;

	return valid(parse_size(text, size) && *size >= LEAST_RECORDING_SIZE);
}

static int set_listing(void *field, const char *text)
{
	*(const char **)field = text ?: "";
	return 0;
}

static int set_inherit(void *field, const char *text)
{
	struct scope *scope = field;

	scope->no_inherit = false;
	scope->must_inherit = true;
	return 0;
}

#define AT(member) offsetof(struct command_line, request.member)
#define FLAG(name, letter, groups, member, help) OPTION_FLAG(name, letter, groups, AT(member), help)
#define PERF(group) (OPTIONS_##group | OPTIONS_PERF)
#define HEADING OPTION_HEADING
#define A_TIME "a time such as 500ms, 2s or 1m"

/* clang-format off */
static const struct option_spec graph_opts[] = {
	FLAG("args", 0, PERF(VALUES), view.values.args, "arguments"),
	FLAG("retval", 0, PERF(RETVAL), view.values.retval, "return values"),
	FLAG("retval-hex", 0, PERF(VALUES), view.values.hex, "return values, in hexadecimal"),
	FLAG("retaddr", 0, PERF(COLUMNS), view.retaddr, "the caller of each call"),
	FLAG("nosleep-time", 0, PERF(SLEEP), view.no_sleep_time, "leave out time switched out"),
	FLAG("noirqs", 0, PERF(FUNCTIONS), scope.calls.no_irqs, "leave out calls in hardirqs and NMIs"),
	FLAG("verbose", 0, PERF(COLUMNS), view.verbose_columns, "time, task and flags columns"),
	FLAG("container", 0, OPTIONS_LABELS, view.containers, "the container of each root call"),
	FLAG("tail", 0, PERF(COLUMNS), view.tail, "name every closing brace"),
	FLAG("noduration", 0, OPTIONS_COLUMNS, view.no_duration, "no duration column"),
	{ "thresh", 0, "US", PERF(THRESH), NULL, AT(view.threshold),
	  "leave out calls quicker than this", "a number of microseconds", .unit = NS_PER_US },
	{ "depth", 0, "N", PERF(SCOPE), NULL, AT(scope.calls.max_depth),
	  "keep only N levels of calls", "a number of levels", .most = INT32_MAX },
	{},
};

static const struct option_spec func_opts[] = {
	FLAG("call-graph", 0, PERF(PRINTING), view.call_graph, "the kernel stack after each line"),
	FLAG("irq-info", 0, PERF(PRINTING), view.irq_info, "the flags column"),
	{},
};

const struct option_spec option_table[] = {
	HEADING("Functions (repeatable; GLOB, MODULE:GLOB, !GLOB or @FILE)"),
	{ "graph-funcs", 'G', "GLOB", PERF(FUNCTIONS), add_patterns, AT(functions.roots),
	  "roots: keep only calls at or beneath one" },
	{ "trace-funcs", 'T', "GLOB", PERF(FUNCTIONS), add_patterns, AT(functions.traced),
	  "trace just these and the roots" },
	{ "notrace-funcs", 'N', "GLOB", PERF(FUNCTIONS), add_patterns, AT(functions.never),
	  "never trace these" },
	{ "nograph-funcs", 'g', "GLOB", PERF(FUNCTIONS), add_patterns, AT(functions.hidden),
	  "neither these nor anything beneath them" },
	{ "callees", 0, "N", OPTIONS_PLAN, NULL, AT(live.plan.callees),
	  "trace N levels of direct calls beneath the roots", "a number from 1 to 32", .least = 1, .most = MAX_CALLEE_LEVELS },
	{ "learn", 0, "TIME", OPTIONS_SESSION, NULL, AT(live.learn),
	  "watch everything for TIME, then trace only what ran", A_TIME, SECONDS },
	{ "save-list", 0, "FILE", OPTIONS_SESSION, option_text, AT(live.learned_list),
	  "save what --learn saw, for -T @FILE", "a file name" },
	{ "funcs", 'F', "[=GLOB]", PERF(LISTING), set_listing, offsetof(struct command_line, list_functions),
	  "the same as 'bpfgraph list'" },

	HEADING("Tasks"),
	{ "pid", 'p', "PIDS", PERF(SCOPE), add_ids, AT(scope.pids),
	  "these processes", "process ids such as 412,977" },
	{ "tid", 0, "TIDS", PERF(SCOPE), add_ids, AT(scope.tids),
	  "these threads", "thread ids such as 412,977" },
	{ "cpu", 'C', "CPUS", PERF(SCOPE), add_cpus, AT(scope.cpus),
	  "graphs that begin on these CPUs", "CPUs such as 0,2-5" },
	FLAG("all-cpus", 'a', PERF(SESSION), live.all_tasks, "every task, while the command runs"),
	{ "comm", 0, "NAME", OPTIONS_SCOPE, add_comm, AT(scope),
	  "tasks of this name, which may end in *; repeatable", "a task name, at most 8 times" },
	{ "cgroup", 0, "PATH", OPTIONS_SCOPE, add_text, AT(scope.cgroups.paths),
	  "tasks in this cgroup or beneath it; repeatable", "a path such as /system.slice" },
	{ "container", 0, "NAME", OPTIONS_SCOPE, add_text, AT(scope.cgroups.containers),
	  "the same for a container or unit, by name or id prefix", "a name or an id" },
	FLAG("no-inherit", 0, PERF(INHERIT), scope.no_inherit, "do not follow new children"),
	{ "inherit", 0, NULL, PERF(INHERIT), set_inherit, AT(scope),
	  "follow them (the default, except in 'bpfgraph ftrace')" },
	{ "delay", 'D', "MS", PERF(SCOPE), NULL, AT(scope.delay),
	  "begin this long after the command", "a number of milliseconds", .unit = NS_PER_MS },
	{ "duration", 0, "TIME", OPTIONS_SCOPE, NULL, AT(scope.duration), "stop after TIME", A_TIME, SECONDS },

	HEADING("Whole root calls"),
	{ "where", 0, "EXPR", OPTIONS_WHERE, add_where, AT(expressions.where),
	  "keep those for which EXPR holds; with no -G, the calls of -T" },
	{ "slower-than", 0, "TIME", OPTIONS_ROOT_TESTS, NULL, AT(view.root_test.slower_than),
	  "keep those that took this long", "a time with its unit, such as 200us or 10ms", .unit = NEEDS_UNIT },
	{ "errors", 0, "[=ERRNO]", OPTIONS_ROOT_TESTS, set_error, AT(view.root_test.error),
	  "keep those that failed, and mark where the error began", "an errno such as ENOENT or 2" },
	{ "count", 0, "N", OPTIONS_COUNT, NULL, AT(count), "stop after N kept ones",
	  "a number above 0", .least = 1, .most = UINT32_MAX },
	{ "by", 0, "[GLOB:]EXPR", OPTIONS_BY, set_by, AT(expressions),
	  "a result for each value of EXPR, or for each container" },
	FLAG("by-task", 0, OPTIONS_PRINTING, view.by_task, "print each in one piece, not in time order"),
	FLAG("stack", 0, OPTIONS_PRINTING, view.stack, "print the kernel stack above each"),

	HEADING("Display"),
	{ "graph-opts", 0, "LIST", PERF(FUNCTIONS), .help = "any of these, with commas:", .parts = graph_opts },
	FLAG("pretty", 0, OPTIONS_VALUES, view.values.pretty, "values with names and strings; colour on a terminal"),
	{ "show", 0, "[GLOB:]EXPR", OPTIONS_VALUES, add_shown, AT(expressions.shown),
	  "add EXPR=value to the roots, or to GLOB's calls; repeatable" },
	{ "tracer", 't', "NAME", PERF(PRINTING), NULL, AT(view.tracer),
	  "function_graph, or function for a flat list", "function_graph or function", WORDS(tracers) },
	{ "func-opts", 0, "LIST", PERF(PRINTING), .help = "for -t function:", .parts = func_opts },

	HEADING("Inline frames"),
	{ "inline", 0, NULL, OPTIONS_INLINE, NULL, AT(view.debug.mode),
	  "insist on them; may download DWARF from DEBUGINFOD_URLS", CONSTANT(INLINE_REQUIRED) },
	{ "no-inline", 0, NULL, OPTIONS_NO_INLINE, NULL, AT(view.debug.mode),
	  "do without them", CONSTANT(INLINE_OFF) },
	{ "vmlinux", 'k', "FILE", OPTIONS_INLINE, option_text, AT(view.debug.vmlinux),
	  "the kernel image with DWARF", "a file name" },
	FLAG("srcline", 0, OPTIONS_LINES, view.srcline, "add the file and line of each call"),
	FLAG("full-source-path", 0, OPTIONS_LINES, view.full_source_path, "the same, with folders"),

	HEADING("Collection"),
	{ "buffer-size", 'm', "SIZE", PERF(PLAN), set_ring_size, AT(live.collector.ring_size),
	  "the ring of each CPU (16M, less past 16 CPUs)", "a size from 1K to 2G, the kernel's largest ring, such as 64M" },
	{ "copies", 0, "N", OPTIONS_PLAN, NULL, AT(live.plan.copies),
	  "copies of each fentry program, where there is no lossless link (1; with preemption 3)", "a number from 1 to 8", .least = 1, .most = MAX_COPIES },
	{ "attach", 0, "KIND", OPTIONS_ATTACH, set_attach, AT(live.plan.attach),
	  "auto, fentry, fentry.multi or kprobe.multi", "auto, fentry, fentry.multi or kprobe.multi" },
	FLAG("dry-run", 0, OPTIONS_SESSION, dry_run, "print the attach plan and its memory, and stop"),

	HEADING("Files"),
	{ "input", 'i', "FILE", OPTIONS_INPUT, option_text, AT(files.input),
	  "read a recording or function_graph text; - is standard input", "a file name" },
	{ "output", 'o', "FILE", OPTIONS_GENERAL, option_text, AT(files.output),
	  "write the result to FILE", "a file name" },
	{ "record", 0, "FILE", OPTIONS_ALSO_RECORD, option_text, AT(files.record),
	  "also save a recording", "a file name" },
	{ "max-size", 0, "SIZE", OPTIONS_RECORDING, option_recording_size, AT(files.max_size),
	  "stop when the recording is this large (1G)", "a size of 64K or more, such as 200M" },
	{ "last", 0, "TIME", OPTIONS_FLIGHT, NULL, AT(files.last),
	  "keep only the last TIME, in memory; SIGUSR2 writes NAME-1.bpfg", A_TIME, SECONDS },
	{ "snapshot-on", 0, "GLOB", OPTIONS_FLIGHT, add_patterns, AT(live.triggers),
	  "so does a call of one of these, in any task; repeatable" },

	HEADING("General"),
	OPTION_FLAG("verbose", 'v', OPTIONS_GENERAL, offsetof(struct command_line, verbose),
		    "explain more on standard error"),
	OPTION_FLAG("help", 'h', OPTIONS_GENERAL, offsetof(struct command_line, help), "print this"),
	{},
};
/* clang-format on */
