/* bpfgraph verify: traces one command with function_graph and ourselves at once, and compares. */
#include <inttypes.h>
#include <sys/param.h>

#include "capture/stopwatch.h"
#include "capture/tracefs.h"
#include "cmd/commands.h"
#include "cmd/comparing.h"
#include "compare/differences.h"

#define KERNEL_BUFFERS (UINT64_C(256) << 20)
#define LARGEST_KERNEL_BUFFER (UINT64_C(64) << 20)
/* A task still makes calls after its parent has heard that it ended. */
#define LINGER (200 * NS_PER_MS)

enum { THEIRS, OURS };

/* A function that the user chose, and that only function_graph can trace. */
struct unseen {
	uint32_t id; /* in function_graph's text */
	const char *name;
	struct reach reach;
	uint64_t calls;
};

struct verification {
	struct source live;
	struct tracefs tracefs;
	struct paths paths;
	uint64_t lost[SIDES];
	ARRAY(struct unseen) unseen;
};

static int refuse_one_sided_options(const struct options *options)
{
	const struct live_options *live = &options->live;
	const struct task_filters *tasks = &live->tasks;

	if (!options->operands)
		return fail(
			EINVAL,
			"verify needs a command to trace: bpfgraph verify -G FUNCTION -- COMMAND");
	if (tasks->pids.count || tasks->tids.count || tasks->cpus || tasks->comms.count ||
	    live->all_tasks || live->delay || live->duration || live->learn ||
	    live->collector.max_depth || live->collector.sleep_time || options->threshold ||
	    root_test_is_set(&options->root_test) || options->dry_run)
		return fail(EINVAL, "verify compares all calls of one command, so it takes options "
				    "that choose functions, "
				    "but none that choose tasks, times, depths or results");
	return 0;
}

static void add_patterns(struct strings *functions, const struct patterns *patterns,
			 const struct kallsyms *kallsyms)
{
	array_each(pattern, patterns) {
		struct symbol_list found = {};

		if (!pattern_is_literal(pattern)) {
			*array_add(functions) =
				must_format("%s%s%s", pattern->glob, pattern->module ? ":mod:" : "",
					    pattern->module ?: "");
			continue;
		}
		pattern_find(pattern, kallsyms, &found);
		array_each(symbol, &found)
			strings_add(functions, kallsyms_first_alias(kallsyms, *symbol)->name);
		free(found.at);
	}
}

/* function_graph gets the user's globs, not our choice, so that it shows what we leave out. */
static void choose_kernel_functions(const struct live *live, struct strings *functions)
{
	static const char *const interrupt_gates[] = { "irq_enter_rcu", "irq_exit_rcu",
						       "handle_softirqs", "__do_softirq" };
	const struct function_filters *filters = &live->options->functions;
	const struct kallsyms *kallsyms = &live->kernel->kallsyms;

	if (live->plan.follows_callees) {
		array_each(point, &live->plan.points)
			strings_add(functions, kallsyms_first_alias(kallsyms, point->symbol)->name);
	} else if (filters->traced.count) {
		add_patterns(functions, &filters->roots, kallsyms);
		add_patterns(functions, &filters->traced, kallsyms);
		add_patterns(functions, &filters->hidden, kallsyms);
	}
	for (size_t i = 0; i < ARRAY_SIZE(interrupt_gates) && functions->count; i++)
		strings_add(functions, interrupt_gates[i]);
}

static int start_function_graph(void *context, pid_t command)
{
	struct verification *self = context;
	const struct live *live = &self->live.live;
	struct tracefs_request request = {
		.buffer_size = live->options->collector.ring_size ?:
				       MIN(KERNEL_BUFFERS / live->kernel->possible_cpus,
					   LARGEST_KERNEL_BUFFER),
	};

	choose_kernel_functions(live, &request.functions);

	int error =
		tracefs_start(&self->tracefs, &request, command, !live->options->tasks.no_inherit);

	strings_deinit(&request.functions);
	return error;
}

static bool is_chosen(const struct function_filters *filters, const struct function *function)
{
	array_each(pattern, &filters->traced) {
		if (pattern_covers(pattern, function->name, function->module))
			return true;
	}
	return !filters->traced.count;
}

/* Gives aliases one name, and takes out of function_graph's side what we do not trace. */
static const char *name_for_comparison(void *context, int side, const struct function *function)
{
	struct verification *self = context;
	struct live *live = &self->live.live;
	struct symbol *named = kallsyms_find(&live->kernel->kallsyms, function->name);
	struct reach reach = {};

	for (struct symbol *symbol = named; symbol; symbol = symbol->namesake) {
		if (roles_need_probe(*selection_roles(&live->selection, symbol)))
			return kallsyms_first_alias(&live->kernel->kallsyms, symbol)->name;
		if (!reach.obstacle || reach.obstacle == reach.fentry_obstacle)
			reach = function_reach(live->kernel, live->options->attach, symbol);
	}
	if (!named)
		return function->name;
	if (reach.obstacle && !live->plan.follows_callees &&
	    is_chosen(&live->options->functions, function))
		*array_add(&self->unseen) = (struct unseen){ function->id, named->name, reach };
	return NULL;
}

/* The kernel's text has whole trees from before the command began, so our filters cut it to ours.
 */
static int gather_theirs(struct verification *self, const struct options *options)
{
	const struct live *live = &self->live.live;
	autofree char *path = must_format("%s/trace", self->tracefs.folder);
	uint64_t started_at = live->collector->state->recording.started_at;
	struct options for_text = {
		.input = path,
		.skip_until = started_at - started_at % NS_PER_US,
		.live.functions = { options->live.functions.roots,
				    .never = options->live.functions.never,
				    .hidden = options->live.functions.hidden },
		.live.collector.no_irqs = options->live.collector.no_irqs,
		.live.debug.mode = INLINE_OFF,
	};
	struct source source;

	self->lost[THEIRS] = (tracefs_stop(&self->tracefs) + 1) / 2;
	if (self->lost[THEIRS])
		notice("function_graph's buffer overflowed; a larger -m gives both tracers more "
		       "room");

	int error = source_init(&source, &for_text) ?:
			    compare_gather(&source, &self->paths, THEIRS, "function_graph",
					   &self->lost[THEIRS]);

	source_deinit(&source, error);
	return error;
}

static int most_calls_first(const void *left, const void *right)
{
	const struct unseen *a = left, *b = right;

	return a->calls != b->calls ? (a->calls > b->calls ? -1 : 1) : strcmp(a->name, b->name);
}

/* Returns how many calls function_graph saw in the functions that are denied, or in the others. */
static uint64_t print_unseen(const struct verification *self, struct writer *writer, bool denied,
			     size_t limit)
{
	uint64_t calls = 0;
	size_t rows = 0;

	array_each(unseen, &self->unseen) {
		if (unseen->reach.denied != denied || !unseen->calls)
			continue;
		calls += unseen->calls;
		if (!limit || rows++ < limit)
			writer_format(writer, "%-12s %14" PRIu64 " %10d  %s: %s\n",
				      denied ? "denied" : "unattachable", unseen->calls, 0,
				      unseen->name, unseen->reach.obstacle);
	}
	if (limit && rows > limit)
		writer_format(writer, "# and %zu more; --limit 0 shows all\n", rows - limit);
	return calls;
}

/* A side's losses can explain only the calls that it lacks, and only as many as it may have lost.
 */
static void print_mismatches(const struct verification *self, const struct differences *differences,
			     struct writer *writer, size_t limit)
{
	uint64_t lacking[SIDES] = { differences->calls[OURS] - differences->common,
				    differences->calls[THEIRS] - differences->common };

	for (int kind = ONLY_IN_A; kind <= CHANGED_COUNT; kind++) {
		size_t count = differences->paths[kind].count,
		       shown = limit ? MIN(limit, count) : count;

		for (size_t i = 0; i < shown; i++) {
			const struct path *path = differences->paths[kind].at[i];
			int poorer = path->calls[OURS] < path->calls[THEIRS] ? OURS : THEIRS;

			writer_format(writer, "%-12s %14" PRIu64 " %10" PRIu64 "  ",
				      lacking[poorer] <= self->lost[poorer] ? "lost" :
									      "unexplained",
				      path->calls[THEIRS], path->calls[OURS]);
			differences_put_path(writer, path);
			writer_puts(writer, "\n");
		}
		if (shown < count)
			writer_format(writer, "# and %zu more; --limit 0 shows all\n",
				      count - shown);
	}
}

/* Returns whether anything differs, or a negative errno. */
static int report(struct verification *self, struct writer *writer, size_t limit)
{
	struct differences differences;
	uint64_t unseen_calls = 0;

	differences_find(&differences, &self->paths);
	array_each(unseen, &self->unseen) {
		unseen->calls = *array_item(&self->paths.left_out[THEIRS], unseen->id);
		unseen_calls += unseen->calls;
	}
	if (self->unseen.count)
		qsort(self->unseen.at, self->unseen.count, sizeof(*self->unseen.at),
		      most_calls_first);

	uint64_t either = differences.calls[THEIRS] + differences.calls[OURS] - differences.common;
	int result = unseen_calls || calls_differ(&differences);

	if (result)
		writer_format(writer, "# %-10s %14s %10s  %s\n", "Reason", "function_graph",
			      "bpfgraph", "Path or function");
	print_mismatches(self, &differences, writer, limit);

	uint64_t unattachable = print_unseen(self, writer, false, limit),
		 denied = print_unseen(self, writer, true, limit);

	if (either) /* rounded down, so that 100% means all */
		writer_format(writer,
			      "%" PRIu64 ".%02" PRIu64 "%% agreement: function_graph saw %" PRIu64
			      " calls, bpfgraph %" PRIu64 ", and both %" PRIu64
			      " under the same parents; %" PRIu64 " more were denied and %" PRIu64
			      " unattachable\n",
			      differences.common * 100 / either,
			      differences.common * 10000 / either % 100, differences.calls[THEIRS],
			      differences.calls[OURS], differences.common, denied, unattachable);
	else
		result = fail(ENODATA, "neither tracer saw a call to compare; calls in interrupts "
				       "count only with --keep irqs");
	differences_deinit(&differences);
	return result;
}

static int run_verify(struct options *options)
{
	const struct compare_options *own = options->own;
	struct verification self = { .paths = { own->keep, name_for_comparison, &self } };
	struct writer *writer = NULL;

	if (refuse_one_sided_options(options))
		return STATUS_FAILURE;
	options->live.debug.mode = INLINE_OFF;
	options->live.before_command = start_function_graph;
	options->live.context = &self;
	options->live.linger = LINGER;

	int result = source_init(&self.live, options);

	if (!result && (self.live.live.kernel->probed->pid_level ||
			imaxabs(self.live.live.kernel->clock_offset) > (intmax_t)NS_PER_SECOND))
		result = fail(ENOTSUP, "tracefs knows only the host's process ids and clock; run "
				       "verify outside this namespace");
	result =
		result						      ?:
			tracefs_init(&self.tracefs)		      ?:
			writer_create(&writer, options->output, 0666) ?:
			compare_gather(&self.live, &self.paths, OURS, "bpfgraph", &self.lost[OURS]);
	if (!result && stop_by_user)
		result = -EINTR;
	result = result				       ?:
			 gather_theirs(&self, options) ?:
							 report(&self, writer, compare_limit(own));
	result = writer_destroy(writer) ?: result;
	tracefs_deinit(&self.tracefs);
	paths_deinit(&self.paths);
	free(self.unseen.at);

	int status = source_deinit(&self.live, MIN(result, 0));

	return result > 0 ? STATUS_DIFFERENT : status;
}

static const struct option_spec verify_options[] = {
	OPTION_HEADING("Comparing"),
	COMPARE_OPTIONS,
	{},
};

const struct subcommand verify_command = {
	.name = "verify",
	.usage = "verify [OPTION]... -- COMMAND...",
	.summary = "Trace one run with function_graph too, and explain each difference",
	.groups = OPTIONS_FILTER | OPTIONS_LIVE | OPTIONS_ATTACH,
	.runs_programs = true,
	.run = run_verify,
	.own_options = verify_options,
	.own_size = sizeof(struct compare_options),
};
