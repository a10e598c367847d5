/* Follows each stack of a saved trace, and asks rule.h about every call. */
#include "filter/event_filter.h"

#include "base/log.h"
#include "base/text.h"
#include "filter/pruning.h"

#define ROLES_KNOWN 0x80
#define TEXT_COMM_LENGTH 7

struct filter {
	struct event_sink sink;
	struct pruning pruning;
	const struct function_filters *functions;
	const struct scope *scope;
	bool short_comms;
	uint64_t start; /* of the window, before the delay */
	ARRAY(uint8_t) roles; /* by function id */
	struct map matched; /* patterns, by address */
	struct map processes; /* chosen, or descended from one that is */
	struct map cgroups; /* those seen, by address */
	struct map chosen_cgroups;
	bool started;
	bool guessed_comm;
};

bool event_filter_is_needless(const struct function_filters *functions, const struct scope *scope)
{
	static const struct call_filter none;

	return !filters_choose_functions(functions) && !functions->never.count &&
	       !functions->hidden.count && memcmp(&scope->calls, &none, sizeof(none)) == 0 &&
	       !scope_lists_tasks(scope) && !cgroup_filters_are_set(&scope->cgroups) &&
	       !scope->cpus && !scope->start && !scope->delay && !scope->duration;
}

/* Returns `role` if a pattern covers the function, and notes which do. */
static uint8_t listed_as(struct filter *self, const struct patterns *patterns, enum role role,
			 const struct function *function)
{
	uint8_t listed = 0;

	array_each(pattern, patterns) {
		if (pattern_covers(pattern, function->name, function->module)) {
			map_put(&self->matched, (uintptr_t)pattern, self);
			listed = role;
		}
	}
	return listed;
}

/* `function` is NULL where text does not name it. */
static uint8_t roles_of(struct filter *self, const struct function *function)
{
	const struct function_filters *functions = self->functions;

	if (!function)
		return roles_in_effect(ROLE_TRACED, functions->roots.count);

	uint8_t *roles = array_item(&self->roles, function->id);

	if (!*roles) {
		uint8_t listed = listed_as(self, &functions->roots, ROLE_ROOT, function) |
				 listed_as(self, &functions->traced, ROLE_TRACED, function) |
				 listed_as(self, &functions->never, ROLE_NEVER, function) |
				 listed_as(self, &functions->hidden, ROLE_HIDDEN, function) |
				 (functions->traced.count ? 0 : ROLE_TRACED);

		*roles = ROLES_KNOWN | roles_in_effect(listed, functions->roots.count);
	}
	return *roles & ~ROLES_KNOWN;
}

static bool lists(const struct id_list *ids, uint32_t id)
{
	array_each(listed, ids) {
		if (*listed == id)
			return true;
	}
	return false;
}

/* A trace names a task's parent process, but not the thread that forked it. */
static bool has_chosen_parent(const struct filter *self, const struct task *task)
{
	const struct scope *scope = self->scope;
	uint32_t parent = task->parent_pid;

	return parent && (lists(&scope->pids, parent) || lists(&scope->tids, parent) ||
			  map_get(&self->processes, parent));
}

static bool is_listed_task(struct filter *self, const struct task *task)
{
	const struct scope *scope = self->scope;

	if (!scope_lists_tasks(scope))
		return true;
	if (lists(&scope->pids, task->pid) || (!scope->no_inherit && has_chosen_parent(self, task)))
		map_put(&self->processes, task->pid, self);
	return map_get(&self->processes, task->pid) || lists(&scope->tids, task->tid);
}

static bool has_chosen_name(struct filter *self, const struct task *task)
{
	__u64 comm[2];

	memcpy(comm, task->comm, sizeof(comm));
	if (filter_takes_comm(&self->scope->calls, comm))
		return true;
	if (!self->short_comms || strlen(task->comm) != TEXT_COMM_LENGTH)
		return false;
	array_each(name, &self->scope->comms) {
		if (strncmp(task->comm, *name, TEXT_COMM_LENGTH) != 0)
			continue;
		if (!self->guessed_comm)
			notice("function_graph cuts a task's name to %d characters, so --comm %s "
			       "takes every '%.*s'",
			       TEXT_COMM_LENGTH, *name, TEXT_COMM_LENGTH, *name);
		self->guessed_comm = true;
		return true;
	}
	return false;
}

static bool is_named(const struct cgroup_filters *filters, const struct cgroup *cgroup)
{
	array_each(given, &filters->paths) {
		autofree char *path = cgroup_normal_path(*given);

		text_make_printable(path, strlen(path));
		if (cgroup_path_is_within(cgroup->path, path))
			return true;
	}
	array_each(name, &filters->containers) {
		if (cgroup_match(cgroup, *name))
			return true;
	}
	return false;
}

static bool is_chosen_cgroup(struct filter *self, const struct cgroup *cgroup)
{
	const struct cgroup_filters *filters = &self->scope->cgroups;
	uintptr_t key = (uintptr_t)cgroup;

	if (!cgroup_filters_are_set(filters))
		return true;
	if (cgroup && !map_get(&self->cgroups, key)) {
		map_put(&self->cgroups, key, (void *)cgroup);
		if (is_named(filters, cgroup))
			map_put(&self->chosen_cgroups, key, self);
	}
	return map_get(&self->chosen_cgroups, key);
}

static int check_container(const struct filter *self, const char *name)
{
	cleanup(strings_deinit) struct strings all = {}, matches = {};
	const char *label = NULL;
	bool ambiguous = false;

	map_each(entry, &self->cgroups) {
		const struct cgroup *cgroup = entry->value;

		if (*cgroup->runtime)
			cgroup_add_candidate(&all, cgroup);
		if (!cgroup_match(cgroup, name))
			continue;
		cgroup_add_candidate(&matches, cgroup);
		ambiguous |= label && strcmp(label, cgroup->label) != 0;
		label = cgroup->label;
	}

	autofree char *list = cgroup_join_candidates(label ? &matches : &all);

	if (!label)
		return fail(ENOENT, "the trace has no container '%s'; it has: %s", name, list);
	return ambiguous ? fail(EINVAL, "'%s' matched all of these containers: %s", name, list) : 0;
}

int event_filter_check_containers(struct event_sink *sink)
{
	const struct filter *self = container_of(sink, struct filter, sink);
	int error = 0;

	array_each(name, &self->scope->cgroups.containers)
		error = error ?: check_container(self, *name);
	return error;
}

static bool may_begin_graph(struct filter *self, const struct moment *at)
{
	const struct scope *scope = self->scope;
	uint64_t opens = self->start + scope->delay;

	/* This and is_chosen_cgroup() keep notes on every task that they see, so both must run. */
	bool listed = is_listed_task(self, &at->task);

	return is_chosen_cgroup(self, at->task.cgroup) && listed &&
	       has_chosen_name(self, &at->task) &&
	       (!scope->cpus || (at->cpu < MAX_CPUS && scope->cpus[at->cpu])) &&
	       (!opens || at->time >= opens);
}

static void decide(struct pruning *pruning, const struct event *event,
		   const struct pruned_frame *top, struct pruned_frame *frame)
{
	struct filter *self = container_of(pruning, struct filter, pruning);
	uint8_t roles = roles_of(self, event->function);
	/* Ask even about an untraced function: its task may fork one that matters. */
	bool in_scope = frame->kept_in_all || may_begin_graph(self, &event->at);

	frame->hidden = (top && top->hidden) || (roles & ROLE_HIDDEN);
	frame->kept = in_scope && roles && !frame->hidden &&
		      filter_judge(&self->scope->calls, roles, frame->kept_in_all,
				   event->at.context >= CONTEXT_HARDIRQ) != CALL_DROPPED;
}

static void report_unmatched(const struct filter *self, const struct patterns *patterns)
{
	array_each(pattern, patterns) {
		if (!pattern->from_file && !map_get(&self->matched, (uintptr_t)pattern))
			notice("no function in the trace matches '%s%s%s'", pattern->glob,
			       pattern->module ? ":mod:" : "", pattern->module ?: "");
	}
}

static void put_event(struct event_sink *sink, const struct event *event)
{
	struct filter *self = container_of(sink, struct filter, sink);
	const struct scope *scope = self->scope;

	if (!self->started && !self->start && (scope->delay || scope->duration))
		self->start = event->at.time;
	self->started = true;

	uint64_t end = self->start + scope->delay + scope->duration;
	struct event last;

	/* As in a live trace, the calls that are open when the time is up stay unfinished. */
	if (scope->duration && event->at.time >= end) {
		if (event->kind != EVENT_END && event->kind != EVENT_LOSS)
			return;
		last = *event;
		last.at.time = end;
		event = &last;
	}
	if (!event_has_stack(event->kind)) {
		self->pruning.out->put(self->pruning.out, event);
		/* Only verify sets a start, and its live trace has checked the patterns. */
		if (event->kind == EVENT_END && !scope->start) {
			report_unmatched(self, &self->functions->roots);
			report_unmatched(self, &self->functions->traced);
		}
		return;
	}
	pruning_put(&self->pruning, event);
}

struct event_sink *event_filter_create(const struct function_filters *functions,
				       const struct scope *scope, bool short_comms,
				       struct event_sink *out)
{
	return &NEW_WITH(struct filter, { put_event }, { decide, out }, functions, scope,
			 short_comms, scope->start)
			->sink;
}

void event_filter_destroy(struct event_sink *sink)
{
	struct filter *self = container_of(sink, struct filter, sink);

	pruning_deinit(&self->pruning);
	map_deinit(&self->cgroups, NULL);
	map_deinit(&self->chosen_cgroups, NULL);
	map_deinit(&self->matched, NULL);
	map_deinit(&self->processes, NULL);
	free(self->roles.at);
	free(self);
}
