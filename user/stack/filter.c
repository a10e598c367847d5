/* Applies to a saved trace the filters that the collector applies to a live one. */
#include "stack/filter.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"

#define ROLES_KNOWN 0x80

struct source_frame {
	uint16_t depth;
	uint8_t lane;
	bool kept;
	bool hidden;
	uint16_t kept_in_lane; /* up to and including this frame */
	uint16_t kept_in_all;
};

struct source_stack {
	ARRAY(struct source_frame) frames;
};

struct filter {
	struct event_sink sink;
	struct event_sink *out;
	struct filter_options options;
	ARRAY(uint8_t) roles; /* by function id */
	struct map matched; /* patterns, by address */
	struct map stacks;
	struct map processes; /* chosen, or descended from one that is */
	struct map cgroups; /* those seen, by address */
	struct map chosen_cgroups;
	bool started;
};

bool filter_is_needless(const struct filter_options *options)
{
	const struct function_filters *functions = options->functions;
	const struct task_filters *tasks = options->tasks;

	return !functions->roots.count && !functions->traced.count && !functions->never.count &&
	       !functions->hidden.count && !tasks->pids.count && !tasks->tids.count &&
	       !cgroup_filters_are_set(&tasks->cgroups) && !tasks->comms.count && !tasks->cpus &&
	       !options->max_depth && !options->no_irqs && !options->start && !options->delay &&
	       !options->duration;
}

static bool any_matches(struct filter *self, const struct patterns *patterns,
			const struct function *function)
{
	bool any = false;

	array_each(pattern, patterns) {
		if (pattern_covers(pattern, function->name, function->module)) {
			map_put(&self->matched, (uintptr_t)pattern, self);
			any = true;
		}
	}
	return any;
}

static uint8_t roles_of(struct filter *self, const struct function *function)
{
	const struct function_filters *functions = self->options.functions;
	uint8_t *roles = array_item(&self->roles, function->id);

	if (*roles)
		return *roles;

	bool root = any_matches(self, &functions->roots, function);
	bool traced = any_matches(self, &functions->traced, function) || !functions->traced.count;

	*roles = ROLES_KNOWN | (root || traced ? ROLE_TRACED : 0) |
		 (root || !functions->roots.count ? ROLE_ROOT : 0);
	if (any_matches(self, &functions->never, function))
		*roles = ROLES_KNOWN;
	else if (any_matches(self, &functions->hidden, function))
		*roles = ROLES_KNOWN | ROLE_HIDDEN;
	return *roles;
}

static bool lists(const struct id_list *ids, uint32_t id)
{
	array_each(listed, ids) {
		if (*listed == id)
			return true;
	}
	return false;
}

static bool is_listed_task(struct filter *self, const struct task *task)
{
	const struct task_filters *tasks = self->options.tasks;

	if (!tasks->pids.count && !tasks->tids.count)
		return true;
	if (lists(&tasks->pids, task->pid) || (!tasks->no_inherit && task->parent_pid &&
					       (lists(&tasks->pids, task->parent_pid) ||
						map_get(&self->processes, task->parent_pid))))
		map_put(&self->processes, task->pid, self);
	return map_get(&self->processes, task->pid) || lists(&tasks->tids, task->tid);
}

static bool has_chosen_name(const struct task_filters *tasks, const struct task *task)
{
	array_each(name, &tasks->comms) {
		struct comm_filter filter = comm_filter_of(*name);
		uint64_t comm[2];

		memcpy(comm, task->comm, sizeof(comm));
		if (comm_filter_matches(&filter, comm))
			return true;
	}
	return !tasks->comms.count;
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
	const struct cgroup_filters *filters = &self->options.tasks->cgroups;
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

int filter_check_containers(struct event_sink *sink)
{
	const struct filter *self = container_of(sink, struct filter, sink);
	int error = 0;

	array_each(name, &self->options.tasks->cgroups.containers)
		error = error ?: check_container(self, *name);
	return self->options.quiet ? 0 : error;
}

static bool may_begin_graph(struct filter *self, const struct moment *at)
{
	const struct filter_options *options = &self->options;
	const struct task_filters *tasks = options->tasks;
	uint64_t opens = options->start + options->delay;

	/* Both learn from every task, so both are asked. */
	bool listed = is_listed_task(self, &at->task);

	return is_chosen_cgroup(self, at->task.cgroup) && listed &&
	       has_chosen_name(tasks, &at->task) &&
	       (!tasks->cpus || (at->cpu < MAX_CPUS && tasks->cpus[at->cpu])) &&
	       (!opens || at->time >= opens) &&
	       (!options->duration || at->time < opens + options->duration);
}

/* The frame that `event` would open beneath `top`, which may be NULL. */
static struct source_frame judge(struct filter *self, const struct source_frame *top,
				 const struct event *event)
{
	const struct filter_options *options = &self->options;
	uint8_t roles = event->function ?
				roles_of(self, event->function) :
				ROLE_TRACED | (options->functions->roots.count ? 0 : ROLE_ROOT);
	struct source_frame frame = {
		.depth = event->depth,
		.lane = event->lane,
		.hidden = (top && top->hidden) || (roles & ROLE_HIDDEN) ||
			  (options->no_irqs && event->at.context >= CONTEXT_HARDIRQ),
		.kept_in_lane = top && top->lane == event->lane ? top->kept_in_lane : 0,
		.kept_in_all = top ? top->kept_in_all : 0,
	};
	/* Asked first, so that a parent which matches no function still passes its children on. */
	bool may_begin = frame.kept_in_all || may_begin_graph(self, &event->at);

	frame.kept =
		may_begin && !frame.hidden && (roles & ROLE_TRACED) &&
		(frame.kept_in_all ? !options->max_depth || frame.kept_in_all < options->max_depth :
				     roles & ROLE_ROOT);
	frame.kept_in_lane += frame.kept;
	frame.kept_in_all += frame.kept;
	return frame;
}

static struct source_frame *top_of(const struct source_stack *stack)
{
	return stack->frames.count ? &stack->frames.at[stack->frames.count - 1] : NULL;
}

static void forward(struct filter *self, const struct event *event, enum event_kind kind,
		    uint16_t depth)
{
	struct event copy = *event;

	copy.kind = kind;
	copy.depth = depth;
	self->out->put(self->out, &copy);
}

/* Drops the frames of `event`'s lane from `depth` on, with all above them, and says so if any was
 * kept. */
static void unwind(struct filter *self, struct source_stack *stack, const struct event *event,
		   uint32_t depth)
{
	const struct source_frame *top;
	bool any_kept = false;

	while ((top = top_of(stack)) &&
	       (top->lane > event->lane || (top->lane == event->lane && top->depth >= depth))) {
		any_kept |= top->kept;
		stack->frames.count--;
	}
	if (any_kept)
		forward(self, event, event->kind == EVENT_TASK_END ? EVENT_TASK_END : EVENT_UNWIND,
			top && top->lane == event->lane ? top->kept_in_lane : 0);
}

static void put_on_stack(struct filter *self, struct source_stack *stack, const struct event *event)
{
	if (event->kind != EVENT_COMMENT)
		unwind(self, stack, event, event->depth + (event->kind == EVENT_EXIT));
	if (event->kind == EVENT_UNWIND || event->kind == EVENT_TASK_END)
		return;

	const struct source_frame *top = top_of(stack);

	if (event->kind == EVENT_EXIT) {
		if (top && top->lane == event->lane && top->depth == event->depth) {
			stack->frames.count--;
			if (top->kept)
				forward(self, event, EVENT_EXIT, top->kept_in_lane - 1);
		}
		return;
	}

	struct source_frame frame = judge(self, top, event);

	if (frame.kept)
		forward(self, event, event->kind, frame.kept_in_lane - 1);
	if (event->kind == EVENT_ENTRY || event->kind == EVENT_OPEN_CALL)
		*array_add(&stack->frames) = frame; /* NOLINT(*NullDereference): it has grown */
}

static void destroy_stack(void *stack)
{
	free(((struct source_stack *)stack)->frames.at);
	free(stack);
}

static void report_unmatched(const struct filter *self, const struct patterns *patterns)
{
	array_each(pattern, patterns) {
		if (!pattern->from_file && !map_get(&self->matched, (uintptr_t)pattern))
			notice("no function in the trace matches '%s'", pattern->glob);
	}
}

static void put_event(struct event_sink *sink, const struct event *event)
{
	struct filter *self = container_of(sink, struct filter, sink);

	if (!self->started && !self->options.start &&
	    (self->options.delay || self->options.duration))
		self->options.start = event->at.time;
	self->started = true;
	if (event->kind >= EVENT_LOSS) {
		self->out->put(self->out, event);
		if (event->kind == EVENT_END && !self->options.quiet) {
			report_unmatched(self, &self->options.functions->roots);
			report_unmatched(self, &self->options.functions->traced);
		}
		return;
	}

	struct source_stack *stack = map_get(&self->stacks, event->stack);

	if (!stack)
		map_put(&self->stacks, event->stack, stack = NEW(struct source_stack));
	put_on_stack(self, stack, event);
}

struct event_sink *filter_create(const struct filter_options *options, struct event_sink *out)
{
	struct filter *self = NEW(struct filter);

	self->sink.put = put_event;
	self->options = *options;
	self->out = out;
	return &self->sink;
}

void filter_destroy(struct event_sink *sink)
{
	if (!sink)
		return;

	struct filter *self = container_of(sink, struct filter, sink);

	map_deinit(&self->stacks, destroy_stack);
	map_deinit(&self->cgroups, NULL);
	map_deinit(&self->chosen_cgroups, NULL);
	map_deinit(&self->matched, NULL);
	map_deinit(&self->processes, NULL);
	free(self->roles.at);
	free(self);
}
