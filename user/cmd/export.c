/* bpfgraph export. */
#include "cmd/analysis_sink.h"
#include "cmd/commands.h"

#include "output/export.h"

/* Each NAME is defined as NAME_format in output/NAME.c. A new one is a NEXT() here. */
#define EACH_FORMAT(FIRST, NEXT, LAST) \
	FIRST(folded) NEXT(flamegraph) NEXT(chrome) NEXT(pprof) LAST(jsonl)

#define DECLARATION(name) extern const struct export_format name##_format;
#define ROW(name) { #name, &name##_format },
#define WORD(name) #name
#define FORMATS EACH_FORMAT(WORD, ", " WORD, " or " WORD)

EACH_FORMAT(DECLARATION, DECLARATION, DECLARATION)

static const struct named_format {
	const char *name;
	const struct export_format *format;
} formats[] = { EACH_FORMAT(ROW, ROW, ROW) };

struct export_options {
	const struct named_format *chosen;
	bool per_task;
	bool by_container;
	struct export_target target;
	struct call_tree tree;
};

static void put_step(void *own, const struct step *step)
{
	call_tree_put(&((struct export_options *)own)->tree, step);
}

static void print_tree(void *context, struct pipeline *pipeline)
{
	struct export_options *own = context;

	own->tree.coverage.totals = *pipeline->totals;
	if (own->tree.counts_calls)
		notice("the trace has no durations, so the figures are numbers of calls");
	pipeline->error = own->chosen->format->print_tree(&own->target, &own->tree);
}

static struct step_sink *create_sink(struct pipeline *pipeline)
{
	struct export_options *own = pipeline->context;
	const struct export_format *format = own->chosen->format;

	if (format->binary && pipeline->writer->terminal) {
		pipeline->error = fail(EINVAL, "%s's format is binary; write it with -o FILE",
				       own->chosen->name);
		return NULL;
	}
	own->target = (struct export_target){ pipeline->writer, own->target.title ?: "Kernel calls",
					      pipeline->view.values,
					      pipeline->source->info.supplies & HAS_TIMES,
					      &pipeline->totals };
	return format->create_sink ? format->create_sink(&own->target) :
				     analysis_sink_create(pipeline, put_step, print_tree);
}

static int complete_export(struct command_line *line)
{
	struct export_options *own = line->own;
	struct request *request = &line->request;
	struct view *view = &request->view;

	if (require_input(line))
		return -EINVAL;
	if (!own->chosen)
		return fail(EINVAL, "'export' needs --format: " FORMATS);
	own->tree.keys = (struct tree_keys){
		.comm = own->per_task,
		.tid = own->per_task,
		.container = own->by_container,
		.line = view->srcline || view->full_source_path || own->chosen->format->needs_lines,
		.full_source_path = view->full_source_path,
	};
	view->containers |= own->by_container;
	view->debug.lines = own->tree.keys.line;
	if (own->chosen->format->create_sink) {
		request->shown = SHOWS_VALUES;
		view->values.args |= !request->given.values.args;
		view->values.retval |= !request->given.values.retval;
	}
	return 0;
}

static int run_export(const struct command_line *line)
{
	struct export_options *own = line->own;
	int status = pipeline_run(&line->request, create_sink, line->own);

	call_tree_deinit(&own->tree);
	return status;
}

static int set_format(void *field, const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcmp(formats[i].name, text) == 0) {
			*(const struct named_format **)field = &formats[i];
			return 0;
		}
	}
	return -EINVAL;
}

#define AT(member) offsetof(struct export_options, member)

static const struct option_spec own_options[] = {
	OPTION_HEADING("The result"),
	{ "format", 'f', "NAME", 0, set_format, AT(chosen), FORMATS, FORMATS },
	OPTION_FLAG("per-task", 0, 0, AT(per_task),
		    "keep tasks apart in folded, flamegraph and pprof"),
	{ "by", 0, "KEY", 0, option_by_container, AT(by_container),
	  "container: keep containers apart likewise", "container" },
	{ "title", 0, "TEXT", 0, option_text, AT(target.title), "the heading of a flame graph",
	  "some text" },
	{},
};

const struct subcommand export_command = {
	.name = "export",
	.usage = "export -i FILE --format NAME [OPTION]...",
	.summary = "Convert a trace to a flame graph, or for Perfetto, speedscope, pprof or jq",
	.groups = OPTIONS_FOR_FILES | OPTIONS_LINES,
	.complete = complete_export,
	.run = run_export,
	.own_options = own_options,
	.own_size = sizeof(struct export_options),
};
