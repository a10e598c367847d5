/* Works out what a request needs of its source. */
#include "pipeline/request.h"

#include "base/file.h"

void request_deinit(struct request *self)
{
	patterns_deinit(&self->functions.roots);
	patterns_deinit(&self->functions.traced);
	patterns_deinit(&self->functions.never);
	patterns_deinit(&self->functions.hidden);
	patterns_deinit(&self->live.triggers);
	free(self->live.collector.branches.at);
	expressions_deinit(&self->expressions);
	strings_deinit(&self->scope.comms);
	strings_deinit(&self->scope.cgroups.paths);
	strings_deinit(&self->scope.cgroups.containers);
	free(self->scope.pids.at);
	free(self->scope.tids.at);
	free(self->scope.cpus);
}

/* A terminal and /dev/null can be shared. A reader of a pipe may leave, and so kill the command. */
static bool is_stdout(const char *path)
{
	struct stat status;

	if (!path || fstat(STDOUT_FILENO, &status) < 0 || S_ISCHR(status.st_mode))
		return false;
	return strcmp(path, "-") == 0 ||
	       (stat(path, &status) == 0 && file_is_open_as(&status, STDOUT_FILENO));
}

bool request_takes_stdout(const struct request *self)
{
	return is_stdout(self->files.output ?: "-") || is_stdout(self->files.record) ||
	       is_stdout(self->live.learned_list);
}

struct view request_view(const struct request *self, const struct view *brought)
{
	struct view view = self->view;
	struct value_style *values = &view.values;

	/* A count or a time must not depend on how somebody once chose to look at the trace. */
	for (const struct view_member *member = view_members; member->name; member++) {
		if (view_get(brought, member) && !view_get(&self->given, member) &&
		    (self->replays_view || member->notation))
			view_set(&view, member, view_get(brought, member));
	}
	if (!self->replays_view && brought->no_sleep_time && !self->given.no_sleep_time)
		notice("these times include sleep; to leave it out, as the recording run did, add "
		       "--graph-opts nosleep-time");
	if (brought->debug.mode == INLINE_OFF && !self->given.debug.mode && !view.debug.vmlinux)
		view.debug.mode = INLINE_OFF;

	view.root_test.marks_origins |= view.root_test.error != 0;
	if (self->given.values.pretty)
		view.folds_wrappers = values->pretty;
	view.containers |= self->expressions.by_container;
	view.srcline |= view.full_source_path;
	values->retval |= values->hex;
	if (values->pretty && !values->args && !values->retval)
		values->args = values->retval = true;
	values->retval |= view.root_test.error != 0;
	/* A recording gets all that a replay may ask for. */
	view.debug.lines |= view.srcline || (self->files.record && view.debug.mode != INLINE_OFF);
	return view;
}

#define NEEDS 18

/* A message is about a file, and takes its name. Without one, a lack goes unmentioned. */
struct needs {
	struct need {
		bool wanted;
		unsigned int supply;
		enum { REFUSE, WARN } otherwise;
		const char *message;
	} each[NEEDS];
};

#define REFUSAL(what, option) REFUSE, "'%s' has no " what ", which " option " needs"
#define WARNING(asked, what, advice) WARN, (asked) ? "'%s' has no " what "; " advice : NULL

static struct needs list_needs(const struct request *self, const struct view *view)
{
	const struct scope *scope = &self->scope;
	const struct value_style *values = &view->values, *given = &self->given.values;
	const char *record = self->files.record;

	return (struct needs){ {
		{ view->containers || cgroup_filters_are_set(&scope->cgroups), HAS_CONTAINERS,
		  REFUSE,
		  "'%s' does not say which containers made its calls; use 'bpfgraph record "
		  "--graph-opts container'" },
		{ view->root_test.error, HAS_RETVALS, REFUSAL("return values", "--errors") },
		{ view->root_test.slower_than || view->threshold, HAS_DURATIONS,
		  REFUSAL("durations", "--slower-than or thresh=") },
		{ view->no_sleep_time, HAS_SLEEP_TIMES,
		  REFUSAL("record of task switches", "nosleep-time") },
		{ scope->delay || scope->duration, HAS_TIMES,
		  REFUSAL("time column", "-D or --duration") },
		{ scope_lists_tasks(scope) || scope->comms.count, HAS_TASKS,
		  REFUSAL("task column", "-p, --tid or --comm") },
		{ view->verbose_columns, HAS_TIMES | HAS_TASKS | HAS_FLAGS,
		  REFUSAL("time, task or flags column", "--graph-opts verbose") },
		{ scope->cpus, HAS_CPUS, REFUSAL("CPU column", "-C") },
		{ scope->must_inherit && !scope->no_inherit, HAS_PARENTS,
		  REFUSAL("record of each task's parent", "--inherit") },
		{ record, HAS_RAW_VALUES, REFUSE,
		  "text cannot be made into a recording; every command reads '%s' as it is" },
		{ values->args, HAS_ARGS,
		  WARNING(given->args, "arguments", "trace with --graph-opts args") },
		{ values->retval, HAS_RETVALS,
		  WARNING(given->retval, "return values", "trace with --graph-opts retval") },
		{ view->stack || view->call_graph, HAS_BACKTRACES,
		  WARNING(true, "kernel stacks", "record with --stack") },
		{ view->call_graph, HAS_ALL_BACKTRACES },
		{ values->args && values->pretty, HAS_STRINGS },
		{ expressions_exist(&self->expressions), HAS_TERMS },
		{ self->files.last, HAS_TIMES, REFUSAL("time column", "--last") },
		{ view->root_test.error || (record && values->retval) ||
			  self->live.collector.samples,
		  HAS_DEFINITIONS },
	} };
}

unsigned int request_needs(const struct request *self, const struct view *view)
{
	const struct needs needs = list_needs(self, view);
	unsigned int all = 0;

	for (const struct need *need = needs.each; need < needs.each + NEEDS; need++)
		all |= need->wanted ? need->supply : 0;
	return all;
}

int request_check(const struct request *self, const struct view *view, unsigned int supplies,
		  const char *name)
{
	const struct needs needs = list_needs(self, view);

	/* Of several HAS_ values in one need, any will do. */
	for (const struct need *need = needs.each; need < needs.each + NEEDS; need++) {
		if (!need->wanted || supplies & need->supply || !need->message)
			continue;
		notice(need->message, name);
		if (need->otherwise == REFUSE)
			return -ENODATA;
	}
	return 0;
}
