/* bpfgraph trace, and bpfgraph ftrace. */
#include "cmd/commands.h"
#include "cmd/pipeline.h"
#include "output/flat.h"
#include "output/graph.h"

#define TRACE_OPTIONS                                                                              \
	(OPTIONS_FOR_TRACING | OPTIONS_INPUT | OPTIONS_GRAPH | OPTIONS_LINES | OPTIONS_RECORDING | \
	 OPTIONS_ALSO_RECORD)

/* Text keeps its own columns, except where an option speaks. */
static struct graph_columns choose_columns(const struct options *options,
					   const struct trace_info *info)
{
	struct graph_columns columns = { .cpu = true,
					 .duration = true,
					 .cpu_digits = snprintf(NULL, 0, "%u", info->cpus - 1) };

	if (info->is_text)
		columns = info->columns;
	if (!info->is_text || OPTION_GIVEN(options, verbose_columns)) {
		columns.abstime = options->verbose_columns && info->has_times;
		columns.task = options->verbose_columns && info->has_tasks;
		columns.flags = options->verbose_columns && (!info->is_text || columns.flags);
		columns.reltime = false;
	}
	columns.duration &= !options->no_duration;
	return columns;
}

static struct step_sink *create_printer(struct pipeline *pipeline)
{
	const struct options *options = pipeline->options;
	struct writer *writer = pipeline->writer;
	struct graph_style style = {
		.columns = choose_columns(options, pipeline->info),
		.containers = options->containers,
		.tail = options->tail,
		.retaddr = options->retaddr,
		.inline_frames = options->live.debug.mode != INLINE_OFF,
		.srcline = options->srcline,
		.full_source_path = options->full_source_path,
		.colour = options->values.pretty && writer_takes_colour(writer),
	};

	if (options->tracer == TRACER_FUNCTION)
		return flat_printer_create(writer, options->irq_info);
	return graph_printer_create(writer, &style);
}

static int run_trace(struct options *options)
{
	if (options->list_functions)
		return list_command.run(options);
	if ((options->call_graph || options->irq_info) && options->tracer != TRACER_FUNCTION &&
	    !options->input) {
		notice("--func-opts is for -t function; in a graph, use --stack or --graph-opts "
		       "verbose");
		return STATUS_FAILURE;
	}
	return pipeline_run(options, create_printer);
}

static int run_ftrace(struct options *options)
{
	const struct function_filters *functions = &options->live.functions;

	if (functions->roots.count || functions->hidden.count)
		options->tracer = TRACER_GRAPH;
	else if (!options->tracer && (functions->traced.count || functions->never.count))
		options->tracer = TRACER_FUNCTION;
	/* perf lets these pass in a graph, where they do nothing. */
	if (options->tracer != TRACER_FUNCTION)
		options->call_graph = options->irq_info = false;
	if (!functions->roots.count && !functions->traced.count && !options->input)
		patterns_add(&options->live.functions.traced, "*");
	return run_trace(options);
}

const struct subcommand trace_command = {
	.name = "trace",
	.usage = "[trace] [OPTION]... [-- COMMAND...]",
	.summary = "Print the kernel's call graph as function_graph text",
	.groups = TRACE_OPTIONS,
	.runs_programs = true,
	.run = run_trace,
};

const struct subcommand ftrace_command = {
	.name = "ftrace",
	.usage = "ftrace [trace|profile|latency] [OPTION]... [-- COMMAND...]",
	.summary = "Take a command line of perf ftrace, with its defaults",
	.groups = TRACE_OPTIONS,
	.runs_programs = true,
	.run = run_ftrace,
};
