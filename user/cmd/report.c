/* bpfgraph report. */

#include "base/parse.h"
#include "cmd/analysis_sink.h"
#include "cmd/commands.h"
#include "output/report_text.h"
#include "pipeline/reread.h"

#define DEFAULT_THRESHOLD 0.5

struct report {
	struct report_style style;
	bool has_threshold;
	bool tasks;
	bool tui;
	bool stdio;
	struct call_tree tree;
	struct task_tree task_tree; /* with --tasks, and then only the coverage of `tree` is used */
};

static void put_call_step(void *report, const struct step *step)
{
	call_tree_put(&((struct report *)report)->tree, step);
}

static void put_task_step(void *own, const struct step *step)
{
	struct report *report = own;

	task_tree_put(&report->task_tree, step);
	if (step->kind == STEP_CLOSE)
		coverage_add_close(&report->tree.coverage, step);
}

static void print_report(void *own, struct pipeline *pipeline)
{
	struct report *report = own;
	struct coverage *coverage = &report->tree.coverage;

	coverage->totals = *pipeline->totals;
	if (report->tasks) {
		/* An incomplete call still shows its task. */
		coverage->incomplete = 0;
		report_print_tasks(pipeline->writer, &report->task_tree);
		coverage_print_gaps(pipeline->writer, coverage);
	} else if (!report->tui) {
		report_print(pipeline->writer, &report->tree, &report->style);
	}
}

static struct step_sink *create_sink(struct pipeline *pipeline)
{
	const struct report *report = pipeline->context;

	return analysis_sink_create(pipeline, report->tasks ? put_task_step : put_call_step,
				    print_report);
}

static int browse(const struct request *request, struct report *report)
{
	struct input_rereader input;

	if (browser_check() || input_rereader_init(&input, request))
		return STATUS_FAILURE;

	int status = pipeline_run(&input.request, create_sink, report);

	if (!status && browser_run(&report->tree, &report->style, &input.rereader))
		return STATUS_FAILURE;
	return status;
}

static int complete_report(struct command_line *line)
{
	struct report *report = line->own;
	struct report_style *style = &report->style;
	struct view *view = &line->request.view;
	const char *terminal = getenv("TERM") ?: "dumb";
	const char *as_text = report->stdio		 ? "--stdio" :
			      report->tasks		 ? "--tasks" :
			      line->request.files.output ? "-o" :
							   NULL;

	if (require_input(line))
		return -EINVAL;
	if (report->tui && as_text)
		return fail(
			EINVAL,
			"--tui draws on the terminal, and %s prints text; give one or the other",
			as_text);
	report->tui |= !as_text && isatty(STDOUT_FILENO) && strcmp(terminal, "dumb") != 0;
	if (!report->has_threshold)
		style->chains.threshold = style->percent_limit ?: DEFAULT_THRESHOLD;
	style->by_function |= !style->keys.comm && !style->keys.tid && !style->keys.container;
	style->keys.line |= view->srcline || view->full_source_path;
	style->keys.full_source_path = view->full_source_path;
	report->tree.keys = style->keys;
	view->containers |= style->keys.container;
	view->debug.lines = style->keys.line;
	return 0;
}

static int run_report(const struct command_line *line)
{
	struct report *report = line->own;
	int status = report->tui ? browse(&line->request, report) :
				   pipeline_run(&line->request, create_sink, report);

	call_tree_deinit(&report->tree);
	task_tree_deinit(&report->task_tree);
	return status;
}

static bool take_chain_word(struct report *report, const char *word)
{
	static const char *const orders[] = { "caller", "callee" };
	static const char *const keys[] = { "function", "srcline", "address" };
	static const char *const values[] = { "percent", "period", "count" };
	struct chain_style *chains = &report->style.chains;
	int index;

	if ((index = index_in(word, chain_mode_names)) >= 0)
		chains->mode = index;
	else if ((index = index_in(word, orders)) >= 0)
		chains->callee_first = index;
	else if ((index = index_in(word, keys)) >= 0)
		report->style.keys.line = index;
	else if ((index = index_in(word, values)) >= 0)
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
	int index = index_in(word, words);

	return index >= 0 && (*keys[index] = true);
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
	{ "max-stack", 0, "N", 0, NULL, AT(style.chains.max_stack),
	  "cut chains after N frames (by default, only if they are huge)", "a number from 1", .least = 1, .most = UINT32_MAX },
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
	.complete = complete_report,
	.run = run_report,
	.own_options = own_options,
	.own_size = sizeof(struct report),
};
