/*
 * Refuses an option that the rest of a command line would leave without effect. Options that a
 * command never acts on are not in its groups, and the parser refuses those.
 *
 * An option that asks for what happens anyway, such as --no-inline where there are no inline
 * frames, is honoured and needs no rule.
 */
#include "cli/option_rules.h"

#define GRAPH_ONLY \
	(OPTIONS_RETVAL | OPTIONS_LABELS | OPTIONS_COLUMNS | OPTIONS_LINES | OPTIONS_INLINE)
#define CALL_VALUES (OPTIONS_RETVAL | OPTIONS_VALUES | OPTIONS_LABELS)

/*
 * A condition is "NAME" if that option is given, "NAME=A,B" if it has one of those values, or one
 * of the facts in holds(). '!' negates it, and "A|B" holds if either does.
 */
static const struct rule {
	const char *commands; /* NULL for all */
	const char *conditions; /* all must hold */
	unsigned int groups; /* these options, */
	const char *names; /* and these, would then be ignored */
	const char *why;
} rules[] = {
	{ NULL, "input", OPTIONS_LIVE | OPTIONS_ATTACH, NULL,
	  "is for a live trace, and -i reads a saved one" },
	{ NULL, "input", 0, "snapshot-on", "is for a live trace, and -i reads a saved one" },
	{ NULL, "!last", 0, "snapshot-on", "is for a flight recorder; add --last TIME" },
	{ "trace,ftrace", "!record", OPTIONS_BY, NULL,
	  "splits a profile or a histogram; to see the value of each call, use --show" },
	{ NULL, "!learn", 0, "save-list", "saves what --learn sees; add --learn TIME" },
	{ NULL, "!pid !tid !COMMAND|all-cpus|cpu|cgroup|container", OPTIONS_INHERIT, NULL,
	  "is about the children of -p, --tid or a traced command, and there is none" },
	{ NULL, "attach=kprobe,kprobe.multi", 0, "copies",
	  "is for fentry and fexit programs, and --attach kprobe.multi uses none" },
	{ "trace,ftrace,record,profile,monitor,list", "NO-INLINE !srcline !full-source-path", 0,
	  "vmlinux", "is for inline frames and --srcline, and --no-inline leaves it no use" },
	{ "trace,ftrace", "funcs",
	  ~(OPTIONS_LISTING | OPTIONS_DWARF | OPTIONS_ATTACH | OPTIONS_GENERAL), NULL,
	  "is for a trace, and -F only lists functions" },
	{ "trace,ftrace", "!record", OPTIONS_RECORDING, NULL,
	  "limits a recording; add --record FILE" },
	{ "trace,ftrace", "FLAT !record", GRAPH_ONLY, "retval-hex",
	  "is for a graph, and these are flat lines; add -t function_graph" },
	{ "trace,ftrace", "FLAT !record !thresh !slower-than", OPTIONS_SLEEP, NULL,
	  "changes durations, and flat lines have none; add -t function_graph" },
	{ "record", "", OPTIONS_LISTING, NULL, "records nothing; use 'bpfgraph list'" },
	{ "latency", "!by !learn !slower-than !errors !thresh !where !count", 0, "buffer-size",
	  "sizes the rings, and the kernel fills this histogram without them" },
	{ "report", "tasks", CALL_VALUES | OPTIONS_LINES | OPTIONS_INLINE,
	  "call-graph,sort,no-children,percent-limit,max-stack",
	  "is for call chains, and --tasks shows none" },
	{ "report", "!tui stdio|output|!TERMINAL", CALL_VALUES, NULL,
	  "shows only in the browser, and this report is printed" },
	{ "export", "format=folded,flamegraph,pprof", CALL_VALUES, NULL,
	  "is for single calls, which only --format chrome and jsonl hold" },
	{ "export", "format=chrome,jsonl", 0, "per-task,by",
	  "splits the totals of folded, flamegraph and pprof; this format has every call apart" },
	{ "export", "format=chrome", OPTIONS_LINES, NULL,
	  "has no place in --format chrome; jsonl has each call's line" },
	{ "export", "format !format=flamegraph", 0, "title", "is only for --format flamegraph" },
	{ "diff", "!inlines", OPTIONS_INLINE, NULL,
	  "is for inline frames, which diff compares only with --keep inlines" },
	{ "diff", "json", 0, "limit", "shortens the table, and --json prints every difference" },
	{ "verify", "", 0, "inlines", "cannot apply, as function_graph has no inline frames" },
	{ "monitor", "!keep", OPTIONS_INLINE | OPTIONS_VALUES | OPTIONS_COLUMNS | OPTIONS_THRESH,
	  "buffer-size,keep-size,keep-rate", "is for the recordings that --keep DIR saves" },
	{ "monitor", "!dry-run", 0, "output",
	  "has nothing to take: the metrics are served where --listen says" },
};

/* `list` has commas, and may be NULL. */
static bool is_listed(const char *word, const char *list)
{
	size_t length = strlen(word);

	for (; list; list = strchr(list, ',') ? strchr(list, ',') + 1 : NULL) {
		if (strcspn(list, ",") == length && strncmp(list, word, length) == 0)
			return true;
	}
	return false;
}

const char *option_value(const struct command_line *line, const char *name)
{
	const char *value = NULL;

	array_each(given, &line->given) {
		/* "container" is the filter here, and not the part of --graph-opts. */
		if (strcmp(given->name, name) == 0 && given->group != OPTIONS_LABELS)
			value = given->value;
	}
	return value;
}

static bool holds(const struct command_line *line, const struct view *view, char *condition)
{
	if (condition[0] == '!')
		return !holds(line, view, condition + 1);
	if (strcmp(condition, "COMMAND") == 0)
		return line->operands && line->command->runs_programs;
	if (strcmp(condition, "FLAT") == 0)
		return view->tracer == TRACER_FUNCTION;
	if (strcmp(condition, "NO-INLINE") == 0)
		return view->debug.mode == INLINE_OFF;
	if (strcmp(condition, "TERMINAL") == 0)
		return isatty(STDOUT_FILENO);

	const char *value = option_value(line, strsep(&condition, "="));

	return value && (!condition || is_listed(value, condition));
}

static bool applies(const struct rule *rule, const struct command_line *line,
		    const struct view *view)
{
	autofree char *copy = must_strdup(rule->conditions);

	if (rule->commands && !is_listed(line->command->name, rule->commands))
		return false;
	for (char *rest = copy, *choices; (choices = strsep(&rest, " ")) && *choices;) {
		bool any = false;

		for (char *condition; (condition = strsep(&choices, "|"));)
			any |= holds(line, view, condition);
		if (!any)
			return false;
	}
	return true;
}

int options_check_rules(const struct command_line *line, const struct view *view)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		const struct rule *rule = &rules[i];

		if (!applies(rule, line, view))
			continue;
		array_each(given, &line->given) {
			if (!given->excused && given->value &&
			    ((given->group & rule->groups) || is_listed(given->name, rule->names)))
				return fail(EINVAL, "%s %s", given->spelling, rule->why);
		}
	}
	return 0;
}

const char *option_group_purpose(unsigned int group)
{
	static const struct {
		unsigned int groups;
		const char *purpose;
	} purposes[] = {
		{ OPTIONS_FUNCTIONS, "chooses the functions of a trace" },
		{ OPTIONS_SCOPE | OPTIONS_INHERIT,
		  "narrows a trace to some tasks, times or depths" },
		{ OPTIONS_ROOT_TESTS | OPTIONS_THRESH, "keeps calls by their duration or result" },
		{ OPTIONS_WHERE | OPTIONS_COUNT, "keeps only some of the calls" },
		{ OPTIONS_BY, "splits a profile or a histogram" },
		{ OPTIONS_SLEEP, "changes how calls are timed" },
		{ CALL_VALUES, "shows more of each single call" },
		{ OPTIONS_COLUMNS | OPTIONS_PRINTING, "shapes the graph that 'trace' prints" },
		{ OPTIONS_LISTING, "is what 'bpfgraph list' does" },
		{ OPTIONS_DWARF, "is for inline frames" },
		{ OPTIONS_LINES, "adds source lines to calls" },
		{ OPTIONS_PLAN | OPTIONS_ATTACH, "is for a live trace" },
		{ OPTIONS_SESSION, "changes the course of a live trace" },
		{ OPTIONS_INPUT, "replaces a live trace with a saved one" },
		{ OPTIONS_RECORDING | OPTIONS_ALSO_RECORD | OPTIONS_FLIGHT,
		  "is for making a recording" },
	};
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(purposes) && !(purposes[i].groups & group))
		i++;
	return purposes[i].purpose;
}
