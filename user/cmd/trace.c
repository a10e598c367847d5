/* bpfgraph trace, and bpfgraph ftrace. */
#include "cmd/commands.h"
#include "output/flat.h"
#include "output/graph.h"

#define TRACE_OPTIONS                                                                              \
	(OPTIONS_FOR_TRACING | OPTIONS_INPUT | OPTIONS_GRAPH | OPTIONS_LINES | OPTIONS_RECORDING | \
	 OPTIONS_ALSO_RECORD | OPTIONS_BY)

/* Text keeps its own columns, except where an option speaks. */
static struct graph_columns choose_columns(const struct pipeline *pipeline)
{
	const struct trace_info *info = &pipeline->source->info;
	unsigned int verbose = pipeline->view.verbose_columns ? info->supplies : 0;
	struct graph_columns columns = { .cpu = true,
					 .duration = true,
					 .cpu_digits = snprintf(NULL, 0, "%u", info->cpus - 1) };

	if (info->is_text)
		columns = info->columns;
	if (!info->is_text || pipeline->request->given.verbose_columns) {
		columns.abstime = verbose & HAS_TIMES;
		columns.task = verbose & HAS_TASKS;
		columns.flags = verbose & HAS_FLAGS;
		columns.reltime = false;
	}
	columns.duration &= !pipeline->view.no_duration;
	return columns;
}

static int check_func_opts(const struct view *asked, enum tracer tracer)
{
	if ((asked->call_graph || asked->irq_info) && tracer != TRACER_FUNCTION)
		return fail(EINVAL, "--func-opts is for -t function; in a graph, use --stack or "
				    "--graph-opts verbose");
	return 0;
}

static struct step_sink *create_printer(struct pipeline *pipeline)
{
	const struct view *view = &pipeline->view;
	struct writer *writer = pipeline->writer;
	struct graph_style style = {
		.values = view->values,
		.columns = choose_columns(pipeline),
		.containers = view->containers,
		.tail = view->tail,
		.retaddr = view->retaddr,
		.inline_frames = view->debug.mode != INLINE_OFF,
		.srcline = view->srcline,
		.full_source_path = view->full_source_path,
		.colour = view->values.pretty && writer_takes_colour(writer),
	};

	/* Only now is it known which tracer a recording asks for. */
	if (pipeline->request->files.input)
		pipeline->error = options_check_rules(pipeline->context, view) ?:
					  check_func_opts(&pipeline->request->view, view->tracer);
	if (pipeline->error)
		return NULL;
	pipeline->takes_comments = true;
	if (view->tracer == TRACER_FUNCTION)
		return flat_printer_create(writer, &view->values, view->irq_info);
	return graph_printer_create(writer, &style);
}

static int complete_trace(struct command_line *line)
{
	struct request *request = &line->request;

	request->shown = SHOWS_VALUES;
	return request->files.input ? 0 : check_func_opts(&request->view, request->view.tracer);
}

static int complete_ftrace(struct command_line *line)
{
	struct function_filters *functions = &line->request.functions;
	struct view *view = &line->request.view;

	if (functions->roots.count || functions->hidden.count)
		view->tracer = TRACER_GRAPH;
	else if (!view->tracer && (functions->traced.count || functions->never.count))
		view->tracer = TRACER_FUNCTION;
	/* perf lets these pass in a graph, where they do nothing. */
	if (view->tracer != TRACER_FUNCTION)
		view->call_graph = view->irq_info = false;
	if (!filters_choose_functions(functions) && !line->request.files.input)
		patterns_add(&functions->traced, "*");
	return complete_trace(line);
}

static int run_trace(const struct command_line *line)
{
	if (line->list_functions)
		return list_command.run(line);
	return pipeline_run(&line->request, create_printer, (void *)line);
}

const struct subcommand trace_command = {
	.name = "trace",
	.usage = "[trace] [OPTION]... [-- COMMAND...]",
	.summary = "Print the kernel's call graph as function_graph text",
	.groups = TRACE_OPTIONS,
	.runs_programs = true,
	.complete = complete_trace,
	.run = run_trace,
};

const struct subcommand ftrace_command = {
	.name = "ftrace",
	.usage = "ftrace [trace|profile|latency] [OPTION]... [-- COMMAND...]",
	.summary = "Take a command line of perf ftrace, with its defaults",
	.groups = TRACE_OPTIONS,
	.runs_programs = true,
	.complete = complete_ftrace,
	.run = run_trace,
};
