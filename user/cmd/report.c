/* bpfgraph report. */
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/option_table.h"
#include "cmd/pipeline.h"
#include "cmd/reread.h"
#include "cmd/tree_sink.h"
#include "output/report_text.h"

#define DEFAULT_THRESHOLD 0.5

struct report {
	struct report_style style;
	bool has_threshold;
	bool tasks;
	bool tui;
	bool stdio;
	struct call_tree tree;
};

struct task_sink {
	struct step_sink sink;
	struct writer *writer;
	struct task_tree tree;
};

static void put_task_step(struct step_sink *sink, const struct step *step)
{
	struct task_sink *self = container_of(sink, struct task_sink, sink);

	task_tree_put(&self->tree, step);
	if (step->kind == STEP_END)
		report_print_tasks(self->writer, &self->tree);
}

static void destroy_task_sink(struct step_sink *sink)
{
	struct task_sink *self = container_of(sink, struct task_sink, sink);

	task_tree_deinit(&self->tree);
	free(self);
}

static struct step_sink *create_task_sink(struct pipeline *pipeline)
{
	struct task_sink *self = NEW(struct task_sink);

	self->sink = (struct step_sink){ put_task_step, destroy_task_sink };
	self->writer = pipeline->writer;
	pipeline->skips_values = true;
	return &self->sink;
}

static void print_report(struct pipeline *pipeline)
{
	const struct report *report = pipeline->options->own;

	report_print(pipeline->writer, &report->tree, &report->style);
}

static struct step_sink *create_tree_sink(struct pipeline *pipeline)
{
	struct report *report = pipeline->options->own;

	return tree_sink_create(pipeline, &report->tree, report->tui ? NULL : print_report);
}

static int browse(struct options *options)
{
	const struct report *report = options->own;
	struct input_rereader input;

	if (browser_check() || input_rereader_init(&input, options))
		return STATUS_FAILURE;

	int status = pipeline_run(options, create_tree_sink);

	if (!status && browser_run(&report->tree, &report->style, &input.rereader))
		return STATUS_FAILURE;
	return status;
}

static void settle(struct options *options)
{
	struct report *report = options->own;
	struct report_style *style = &report->style;
	const char *terminal = getenv("TERM") ?: "dumb";

	report->tui |= !report->stdio && !options->output && isatty(STDOUT_FILENO) &&
		       strcmp(terminal, "dumb") != 0;
	if (!report->has_threshold)
		style->chains.threshold = style->percent_limit ?: DEFAULT_THRESHOLD;
	style->by_function |= !style->keys.comm && !style->keys.tid && !style->keys.container;
	options->live.collector.cgroups = style->keys.container;
	style->keys.line |= options->srcline || options->full_source_path;
	style->keys.full_source_path = options->full_source_path;
	report->tree.keys = style->keys;
	options->live.debug.lines = style->keys.line;
}

static int run_report(struct options *options)
{
	struct report *report = options->own;

	if (require_input(options, "report"))
		return STATUS_FAILURE;
	if (report->tui && (report->stdio || report->tasks || options->output)) {
		notice("--tui draws on the terminal, and %s prints text; give one or the other",
		       report->stdio ? "--stdio" :
		       report->tasks ? "--tasks" :
				       "-o");
		return STATUS_FAILURE;
	}
	if (report->tasks)
		return pipeline_run(options, create_task_sink);
	settle(options);

	int status = report->tui ? browse(options) : pipeline_run(options, create_tree_sink);

	call_tree_deinit(&report->tree);
	return status;
}

static bool take_chain_word(struct report *report, const char *word)
{
	static const char *const orders[] = { "caller", "callee" };
	static const char *const keys[] = { "function", "srcline", "address" };
	static const char *const values[] = { "percent", "period", "count" };
	struct chain_style *chains = &report->style.chains;
	unsigned int index;

	if (!option_word(&index, word, chain_mode_names, ARRAY_SIZE(chain_mode_names)))
		chains->mode = index;
	else if (!option_word(&index, word, orders, ARRAY_SIZE(orders)))
		chains->callee_first = index;
	else if (!option_word(&index, word, keys, ARRAY_SIZE(keys)))
		report->style.keys.line = index;
	else if (!option_word(&index, word, values, ARRAY_SIZE(values)))
		chains->value = index;
	else if (!report->has_threshold && parse_percent(word, &chains->threshold))
		report->has_threshold = true;
	else
		return false;
	return true;
}

static bool take_sort_word(struct report *report, const char *word)
{
	/* perf's "pid" is the thread id. */
	static const char *const words[] = { "function", "symbol", "sym",      "comm",
					     "tid",	 "pid",	   "container" };
	struct report_style *style = &report->style;
	bool *const keys[] = { &style->by_function,   &style->by_function, &style->by_function,
			       &style->keys.comm,     &style->keys.tid,	   &style->keys.tid,
			       &style->keys.container };
	unsigned int index;

	if (option_word(&index, word, words, ARRAY_SIZE(words)))
		return false;
	*keys[index] = true;
	return true;
}

static int take_words(struct report *report, const char *text,
		      bool (*take)(struct report *report, const char *word))
{
	autofree char *copy = must_strdup(text);

	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		if (!take(report, word))
			return -EINVAL;
	}
	return 0;
}

static int set_chains(void *field, const char *text)
{
	struct report *report = field;

	report->has_threshold = false;
	return take_words(report, text, take_chain_word);
}

static int set_sort(void *field, const char *text)
{
	return take_words(field, text, take_sort_word);
}

static int set_percent(void *field, const char *text)
{
	return parse_percent(text, field) ? 0 : -EINVAL;
}

#define AT(member) offsetof(struct report, member)

/* clang-format off */
static const struct option_spec own_options[] = {
	OPTION_HEADING("The report"),
	{ "call-graph", 'g', "LIST", 0, set_chains, 0,
	  "graph|fractal|flat|folded,PERCENT,caller|callee,function|srcline",
	  "any of graph|fractal|flat|folded|none, a percentage, caller|callee, function|srcline and "
	  "percent|period|count, with commas; the filter is --nograph-funcs" },
	{ "sort", 's', "KEYS", 0, set_sort, 0,
	  "a row for each function (the default), comm, tid or container",
	  "container, function, comm or tid, with commas" },
	OPTION_FLAG("no-children", 0, 0, AT(style.by_self), "order the rows by self time"),
	{ "percent-limit", 0, "N", 0, set_percent, AT(style.percent_limit),
	  "leave out rows below N percent", "a number from 0 to 100" },
	OPTION_FLAG("tasks", 0, 0, AT(tasks), "print the tree of tasks instead"),
	OPTION_FLAG("tui", 0, 0, AT(tui), "browse it (the default on a terminal)"),
	OPTION_FLAG("stdio", 0, 0, AT(stdio), "print it"),
	{},
};
/* clang-format on */

const struct subcommand report_command = {
	.name = "report",
	.usage = "report -i FILE [OPTION]...",
	.summary = "Show a trace's call chains or tasks, as text or in a terminal browser",
	.groups = OPTIONS_FOR_FILES | OPTIONS_LINES,
	.run = run_report,
	.own_options = own_options,
	.own_size = sizeof(struct report),
};
