/* bpfgraph export. */
#include "cmd/commands.h"
#include "cmd/option_table.h"
#include "cmd/tree_sink.h"
#include "output/chrome.h"
#include "output/flamegraph.h"
#include "output/folded.h"
#include "output/jsonl.h"
#include "output/pprof.h"

#define FORMATS "folded, flamegraph, chrome, pprof or jsonl"

enum format {
	FORMAT_UNSET,
	FORMAT_FOLDED,
	FORMAT_FLAMEGRAPH,
	FORMAT_CHROME,
	FORMAT_PPROF,
	FORMAT_JSONL
};

struct export
{
	enum format format;
	bool per_task;
	bool by_container;
	const char *title;
	struct call_tree tree;
};

static void print_tree(struct pipeline *pipeline)
{
	const struct export *export = pipeline->options->own;
	const struct call_tree *tree = &export->tree;

	if (tree->counts_calls)
		notice("the trace has no durations, so the figures are numbers of calls");
	if (export->format == FORMAT_FOLDED)
		folded_print(pipeline->writer, tree);
	else if (export->format == FORMAT_FLAMEGRAPH)
		flamegraph_print(pipeline->writer, tree, export->title ?: "Kernel calls");
	else
		pipeline->error = pprof_print(pipeline->writer, tree);
}

static struct step_sink *create_sink(struct pipeline *pipeline)
{
	struct export *export = pipeline->options->own;
	bool has_times = pipeline->info->has_times;

	if (export->format == FORMAT_PPROF && pipeline->writer->terminal) {
		pipeline->error = fail(EINVAL, "pprof's format is binary; write it with -o FILE");
		return NULL;
	}
	if (export->format == FORMAT_CHROME && !has_times)
		notice("the trace has no time column, so each task's calls are laid end to end; "
		       "for true times, trace with funcgraph-abstime or --graph-opts verbose");
	if (export->format == FORMAT_CHROME)
		return chrome_printer_create(pipeline->writer, has_times);
	if (export->format == FORMAT_JSONL)
		return jsonl_printer_create(pipeline->writer, has_times);
	return tree_sink_create(pipeline, &export->tree, print_tree);
}

static int run_export(struct options *options)
{
	struct export *export = options->own;
	enum format format = export->format;

	if (require_input(options, "export"))
		return STATUS_FAILURE;
	if (format == FORMAT_UNSET) {
		notice("'export' needs --format: " FORMATS);
		return STATUS_FAILURE;
	}
	export->tree.keys = (struct tree_keys){
		.comm = export->per_task,
		.tid = export->per_task,
		.container = export->by_container,
		.line = options->srcline || options->full_source_path || format == FORMAT_PPROF,
		.full_source_path = options->full_source_path,
	};
	options->live.collector.cgroups = export->by_container;
	options->live.debug.lines = export->tree.keys.line || format == FORMAT_JSONL;
	if (format == FORMAT_CHROME || format == FORMAT_JSONL)
		options->values.args = options->values.retval = true;

	int status = pipeline_run(options, create_sink);

	call_tree_deinit(&export->tree);
	return status;
}

static int set_format(void *field, const char *text)
{
	static const char *const words[] = {
		[FORMAT_FOLDED] = "folded", [FORMAT_FLAMEGRAPH] = "flamegraph",
		[FORMAT_CHROME] = "chrome", [FORMAT_PPROF] = "pprof",
		[FORMAT_JSONL] = "jsonl",
	};

	return option_word(field, text, words, ARRAY_SIZE(words));
}

#define AT(member) offsetof(struct export, member)

static const struct option_spec own_options[] = {
	OPTION_HEADING("The result"),
	{ "format", 'f', "NAME", 0, set_format, AT(format), FORMATS, FORMATS },
	OPTION_FLAG("per-task", 0, 0, AT(per_task),
		    "keep tasks apart in folded, flamegraph and pprof"),
	{ "by", 0, "KEY", 0, option_by_container, AT(by_container),
	  "container: keep containers apart likewise", "container" },
	{ "title", 0, "TEXT", 0, option_text, AT(title), "the heading of a flame graph",
	  "some text" },
	{},
};

const struct subcommand export_command = {
	.name = "export",
	.usage = "export -i FILE --format NAME [OPTION]...",
	.summary = "Convert a trace to a flame graph, or for Perfetto, speedscope, pprof or jq",
	.groups = OPTIONS_FOR_FILES | OPTIONS_LINES,
	.run = run_export,
	.own_options = own_options,
	.own_size = sizeof(struct export),
};
