/* bpfgraph trace, and bpfgraph ftrace. */
#include <inttypes.h>

#include "cmd/commands.h"
#include "output/flat.h"
#include "output/graph.h"
#include "stack/threshold.h"

#define STATUS_INTERRUPTED 130

static int check_usage(const struct options *options, bool needs_selection)
{
	const struct live_options *live = &options->live;
	const struct function_filters *functions = &live->functions;

	if (needs_selection && !functions->roots.count && !functions->traced.count &&
	    !options->operands)
		return fail(EINVAL, "nothing to trace: give -G FUNCTION, -T GLOB or a command "
				    "after --; see --help");
	if (live->plan.callees && !functions->roots.count)
		return fail(EINVAL, "--callees needs a root to start from; name one with -G");
	if (live->learned_list && !live->learn)
		return fail(EINVAL, "--save-list saves what --learn sees; add --learn TIME");
	if (live->all_tasks && (live->tasks.pids.count || live->tasks.tids.count))
		return fail(
			EINVAL,
			"-a traces every task, and -p and --tid only some; give one or the other");
	if ((options->call_graph || options->irq_info) && options->tracer != TRACER_FUNCTION)
		return fail(EINVAL, "--func-opts is for -t function; in a graph, use --stack or "
				    "--graph-opts verbose");
	if (options->operands && options->root_test.error == ANY_ERROR &&
	    errno_parse(options->operands[0]))
		return fail(EINVAL, "--errors takes its value after '=': write --errors=%s",
			    options->operands[0]);
	return 0;
}

/* Works out what the collector must gather for what is to be shown. */
static void settle(struct options *options)
{
	struct live_options *live = &options->live;
	struct value_style *values = &options->values;

	options->srcline |= options->full_source_path;
	values->retval |= values->hex;
	if (values->pretty && !values->args && !values->retval)
		values->args = values->retval = true;
	values->retval |= options->root_test.error != 0;

	live->command = options->operands;
	live->debug.lines = options->srcline;
	live->definitions = options->root_test.error != 0;
	live->collector.args = values->args;
	live->collector.strings = values->args && values->pretty;
	live->collector.retval = values->retval;
	live->collector.exit_flags = options->verbose_columns;
	live->collector.stacks = options->call_graph ? STACKS_OF_ALL :
				 options->stack	     ? STACKS_OF_ROOTS :
						       STACKS_NONE;
}

static struct step_sink *create_printer(const struct options *options, struct writer *writer,
					uint32_t cpus)
{
	struct graph_style style = {
		.abstime = options->verbose_columns,
		.cpu = true,
		.task = options->verbose_columns,
		.flags = options->verbose_columns,
		.duration = !options->no_duration,
		.overhead = true,
		.cpu_digits = snprintf(NULL, 0, "%u", cpus - 1),
		.tail = options->tail || options->values.retval,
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

static struct reconstructor *create_pipeline(const struct options *options, struct step_sink *sink,
					     struct root_totals *roots)
{
	const struct reconstructor_options rebuild = {
		.inline_frames = options->live.debug.mode != INLINE_OFF,
		.backtraces = options->stack || options->call_graph,
		.no_sleep_time = options->live.collector.sleep_time,
		.values = options->values,
	};

	if (options->threshold)
		sink = threshold_create(options->threshold, sink);
	if (options->by_task || options->root_test.slower_than || options->root_test.error)
		sink = root_gate_create(&options->root_test, ROOT_GATE_STEPS, roots, sink);
	return reconstructor_create(&rebuild, sink);
}

static void print_totals(const struct options *options, const struct totals *totals,
			 const struct root_totals *roots)
{
	const uint64_t *lost = totals->lost;
	autofree char *unfinished =
		totals->unfinished ? must_format(", %" PRIu64 " unfinished", totals->unfinished) :
				     NULL;

	if (options->root_test.slower_than || options->root_test.error)
		notice("kept %" PRIu64 " of %" PRIu64 " root calls", roots->kept, roots->seen);
	if (roots->undecided)
		notice("%" PRIu64 " root calls lost their entry or exit, and could not be judged",
		       roots->undecided);
	if (roots->omitted_calls)
		notice("%" PRIu64
		       " calls in very long roots are left out, to bound memory; depth= or -T "
		       "make roots shorter",
		       roots->omitted_calls);
	if (lost[LOSS_RING_FULL])
		notice("calls came faster than they were read; try a larger -m, -o FILE or fewer "
		       "functions");
	notice("%" PRIu64 " calls%s; lost: %" PRIu64 " ring full, %" PRIu64 " no slot, %" PRIu64
	       " too deep, %" PRIu64 " no exit, at most %" PRIu64 " to the recursion guard",
	       totals->calls, unfinished ?: "", lost[LOSS_RING_FULL], lost[LOSS_NO_SLOT],
	       lost[LOSS_TOO_DEEP], lost[LOSS_NO_EXIT], lost[LOSS_GUARD]);
}

static uint64_t megabytes(uint64_t bytes)
{
	return (bytes + (1 << 20) - 1) >> 20;
}

static void print_plan(const struct live *live, struct writer *writer)
{
	const struct plan *plan = &live->plan;

	array_each(point, &plan->points) {
		const struct symbol *symbol = point->symbol;

		writer_format(writer, "%-12s  %-6s  %s%s%s%s\n", link_kind_names[point->link],
			      point->roles & ROLE_HIDDEN ? "hidden" :
			      point->roles & ROLE_ROOT	 ? "root" :
							   "traced",
			      symbol->name, symbol->module ? " [" : "", symbol->module ?: "",
			      symbol->module ? "]" : "");
	}
	writer_format(writer, "# functions: %zu", plan->points.count);
	for (int link = 0; link < LINK_KINDS; link++) {
		if (plan->linked[link])
			writer_format(writer, ", %zu by %s", plan->linked[link],
				      link_kind_names[link]);
	}
	writer_format(writer,
		      "\n# copies: %u\n# kernel memory: about %" PRIu64
		      " MB for links and programs, "
		      "%" PRIu64 " MB for rings, %" PRIu64 " MB for task slots\n",
		      plan->copies, megabytes(plan->memory),
		      megabytes(collector_ring_memory(live->kernel, &live->options->collector)),
		      megabytes(collector_map_memory(live->kernel)));
}

static int trace(const struct options *options, struct live *live, struct writer *writer)
{
	struct root_totals roots = {};
	struct reconstructor *pipeline = create_pipeline(
		options, create_printer(options, writer, live->kernel->possible_cpus), &roots);
	int error = live_run(live, reconstructor_input(pipeline), &writer->error);

	if (writer->started && writer->error != -EPIPE)
		print_totals(options, reconstructor_totals(pipeline), &roots);
	reconstructor_destroy(pipeline);
	return error;
}

static int run(struct options *options, bool needs_selection)
{
	if (options->list_functions)
		return run_list(options);
	if (check_usage(options, needs_selection))
		return STATUS_FAILURE;
	settle(options);

	/* Values and unresolved callers give kernel addresses away. */
	bool secret = options->values.args || options->values.retval || options->retaddr ||
		      options->tracer == TRACER_FUNCTION;
	struct writer *writer = NULL;
	struct code code = {};
	struct live live;
	int error = live_init(&live, &options->live, &code) ?:
			    writer_create(&writer, options->output, secret ? 0600 : 0666);

	if (!error && options->dry_run)
		print_plan(&live, writer);
	else if (!error)
		error = trace(options, &live, writer);
	error = writer_destroy(writer) ?: error;

	int status = live_deinit(&live);

	code_deinit(&code);
	return error == -EINTR ? STATUS_INTERRUPTED : error ? STATUS_FAILURE : status;
}

int run_trace(struct options *options)
{
	return run(options, true);
}

int run_ftrace(struct options *options)
{
	const struct function_filters *functions = &options->live.functions;

	if (functions->roots.count || functions->hidden.count)
		options->tracer = TRACER_GRAPH;
	else if (!options->tracer && (functions->traced.count || functions->never.count))
		options->tracer = TRACER_FUNCTION;
	/* perf lets these pass in a graph, where they do nothing. */
	if (options->tracer != TRACER_FUNCTION)
		options->call_graph = options->irq_info = false;
	options->live.tasks.no_inherit = !options->inherit;
	return run(options, false);
}
