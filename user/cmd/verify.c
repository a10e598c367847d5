/* bpfgraph verify: traces one command with function_graph and ourselves at once, and compares. */

#include "analysis/cost.h"
#include "cmd/commands.h"
#include "cmd/comparing.h"
#include "kernel/tracefs.h"
#include "live/signals.h"
#include "output/differences_table.h"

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
	const struct request *request;
	struct live *live;
	struct tracefs tracefs;
	struct comparison comparison;
	uint64_t lost[SIDES];
	ARRAY(struct unseen) unseen;
};

static void add_patterns(struct strings *functions, const struct patterns *patterns,
			 const struct kallsyms *kallsyms)
{
	array_each(pattern, patterns) {
		autofree struct symbol_list found = {};

		if (!pattern_is_literal(pattern)) {
			/* tracefs cannot name the kernel image. A wider set does no harm. */
			bool in_module = pattern->module && !strstr(pattern->module, "vmlinux");

			*array_add(functions) = in_module ? must_format("%s:mod:%s", pattern->glob,
									pattern->module) :
							    must_strdup(pattern->glob);
			continue;
		}
		pattern_find(pattern, kallsyms, &found);
		array_each(symbol, &found)
			strings_add(functions, kallsyms_first_alias(kallsyms, *symbol)->name);
	}
}

/* function_graph gets the user's globs, not our choice, so that it shows what we leave out. */
static void choose_kernel_functions(const struct verification *self, struct strings *functions)
{
	static const char *const interrupt_gates[] = { "irq_enter_rcu", "irq_exit_rcu",
						       "handle_softirqs", "__do_softirq" };
	const struct live *live = self->live;
	const struct function_filters *filters = &self->request->functions;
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

static int start_function_graph(struct verification *self)
{
	const struct live *live = self->live;
	struct tracefs_request request = {
		.buffer_size = self->request->live.collector.ring_size ?:
				       MIN(KERNEL_BUFFERS / live->kernel->possible_cpus,
					   LARGEST_KERNEL_BUFFER),
	};

	choose_kernel_functions(self, &request.functions);

	int error = tracefs_start(&self->tracefs, &request, live->command.pid,
				  !self->request->scope.no_inherit);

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
	struct live *live = self->live;
	struct symbol *named = kallsyms_find(&live->kernel->kallsyms, function->name);
	struct reach reach = {};

	for (struct symbol *symbol = named; symbol; symbol = symbol->namesake) {
		if (roles_need_probe(*selection_roles(&live->selection, symbol)))
			return kallsyms_first_alias(&live->kernel->kallsyms, symbol)->name;
		if (!reach.obstacle || reach.obstacle == reach.fentry_obstacle)
			reach = function_reach(live->kernel, live->selection.attach, symbol);
	}
	if (!named)
		return function->name;
	if (reach.obstacle && !live->plan.follows_callees &&
	    is_chosen(&self->request->functions, function))
		*array_add(&self->unseen) = (struct unseen){ function->id, named->name, reach };
	return NULL;
}

/* function_graph was running before the command began, so its text is filtered as our trace was. */
static int gather_theirs(struct verification *self)
{
	const struct function_filters *functions = &self->request->functions;
	autofree char *path = must_format("%s/trace", self->tracefs.folder);
	uint64_t started_at = live_started_at(self->live);
	const struct request for_text = {
		.functions = { functions->roots, .never = functions->never,
			       .hidden = functions->hidden },
		.scope.calls.no_irqs = self->request->scope.calls.no_irqs,
		.scope.start = started_at - started_at % NS_PER_US,
		.files.input = path,
		.view.debug.mode = INLINE_OFF,
	};
	struct pipeline pipeline;

	self->lost[THEIRS] = (tracefs_stop(&self->tracefs) + 1) / 2;
	if (self->lost[THEIRS])
		notice("function_graph's buffer overflowed; a larger -m gives both tracers more "
		       "room");

	int error = pipeline_open(&pipeline, &for_text) ?:
			    compare_gather(&pipeline, &self->comparison, THEIRS, "function_graph",
					   &self->lost[THEIRS]);

	pipeline_close(&pipeline, error);
	return error;
}

static int most_calls_first(const void *left, const void *right, void *unused)
{
	const struct unseen *a = left, *b = right;

	return descending(a->calls, b->calls) ?: strcmp(a->name, b->name);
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
		if (rows++ < limit)
			writer_format(writer, "%-12s %14" PRIu64 " %10d  %s: %s\n",
				      denied ? "denied" : "unattachable", unseen->calls, 0,
				      unseen->name, unseen->reach.obstacle);
	}
	differences_put_rest(writer, rows, limit);
	return calls;
}

/* A side's losses explain the calls that it lacks only if it may have lost that many. */
static void print_mismatches(const struct verification *self, const struct differences *differences,
			     struct writer *writer, size_t limit)
{
	static const enum difference_kind kinds[] = { ONLY_IN_A, ONLY_IN_B, CHANGED_COUNT };
	uint64_t lacking[SIDES] = { differences->calls[OURS] - differences->common,
				    differences->calls[THEIRS] - differences->common };

	for (size_t k = 0; k < ARRAY_SIZE(kinds); k++) {
		size_t count = differences->paths[kinds[k]].count;

		for (size_t i = 0; i < count && i < limit; i++) {
			const struct path_pair *path = differences->paths[kinds[k]].at[i];
			int poorer = path->calls[OURS] < path->calls[THEIRS] ? OURS : THEIRS;

			writer_format(writer, "%-12s %14" PRIu64 " %10" PRIu64 "  ",
				      lacking[poorer] <= self->lost[poorer] ? "lost" :
									      "unexplained",
				      path->calls[THEIRS], path->calls[OURS]);
			differences_put_path(writer, path);
		}
		differences_put_rest(writer, count, limit);
	}
}

/* Returns whether anything differs, or a negative errno. */
static int report(struct verification *self, struct writer *writer, size_t limit)
{
	struct differences differences;
	uint64_t unseen_calls = 0;

	differences_find(&differences, &self->comparison);
	array_each(unseen, &self->unseen) {
		unseen->calls = *array_item(&self->comparison.left_out[THEIRS], unseen->id);
		unseen_calls += unseen->calls;
	}
	array_sort(&self->unseen, most_calls_first, NULL);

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

static int complete_verify(struct command_line *line)
{
	line->request.view.debug.mode = INLINE_OFF;
	line->request.live.linger = LINGER;
	line->request.live.only_loaded_modules = true;
	if (!line->operands)
		return fail(EINVAL, "verify needs a command to trace: bpfgraph verify -G "
				    "FUNCTION -- COMMAND");
	return 0;
}

static int check_namespaces(const struct probes *probes)
{
	if (probes->pid_level || imaxabs(probes->clock_offset) > (intmax_t)NS_PER_SECOND)
		return fail(ENOTSUP, "tracefs knows only the host's process ids and clock; run "
				     "verify outside this namespace");
	return 0;
}

static int run_verify(const struct command_line *line)
{
	const struct compare_options *own = line->own;
	struct verification self = { &line->request,
				     .comparison = { own->keep, name_for_comparison, &self } };
	struct writer *writer = NULL;
	struct pipeline pipeline;
	int result = pipeline_open(&pipeline, &line->request);

	self.live = live_of(pipeline.source);
	result = result ?: check_namespaces(&self.live->kernel->probes);
	result = result ?: tracefs_init(&self.tracefs);
	result = result ?: writer_create(&writer, line->request.files.output, 0666);
	result = result ?: pipeline_attach(&pipeline);
	result = result ?: start_function_graph(&self);
	result = result ?:
			  compare_gather(&pipeline, &self.comparison, OURS, "bpfgraph",
					 &self.lost[OURS]);
	if (!result && stop_by_user)
		result = -EINTR;
	result = result ?: gather_theirs(&self);
	result = result ?: report(&self, writer, compare_limit(own));
	result = writer_destroy(writer) ?: result;
	tracefs_deinit(&self.tracefs);
	comparison_deinit(&self.comparison);
	free(self.unseen.at);

	int status = pipeline_close(&pipeline, MIN(result, 0));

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
	/* Only what can be done to both tracers alike. */
	.groups = OPTIONS_FUNCTIONS | OPTIONS_INHERIT | OPTIONS_PLAN | OPTIONS_ATTACH,
	.runs_programs = true,
	.complete = complete_verify,
	.run = run_verify,
	.own_options = verify_options,
	.own_size = sizeof(struct compare_options),
};
