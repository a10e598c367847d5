/* Merges calls by their path from the root. */
#include "analysis/call_tree.h"

#include <stdio.h>

#include "base/text.h"
#include "output/columns.h"

static struct label *add_label(struct call_tree *self, const struct step *step,
			       const struct source_line *called)
{
	struct label *label = NEW(struct label);
	const struct function *function = step->function;
	char place[SOURCE_LINE_SIZE + 2] = "";

	if (called) {
		*put_source_line(put_literal(place, " "), called, self->keys.full_source_path) = 0;
		label->called_file = must_strdup(called->file);
		label->called_line = called->line;
	}
	if (function->defined.file)
		label->defined = (struct source_line){ must_strdup(function->defined.file),
						       function->defined.line };
	label->text = must_format("%s%s%s", function->label, frame_mark(step->frame), place);
	label->name = must_strdup(function->label);
	label->function = label;
	label->kind = step->frame;
	label->id = self->labels.count;
	return *array_add(&self->labels) = label;
}

/* Several call sites may share a line. */
static struct label *label_of_line(struct call_tree *self, const struct step *step,
				   const struct label *function, const struct source_line *called)
{
	uint64_t key = text_hash(called->file, strlen(called->file)) ^
		       ((uint64_t)function->id << 32 | called->line);
	struct label *label;

	for (; (label = map_get(&self->by_line, key)); key++) {
		if (label->function == function && label->called_line == called->line &&
		    strcmp(label->called_file, called->file) == 0)
			return label;
	}
	label = add_label(self, step, called);
	label->function = function;
	map_put(&self->by_line, key, label);
	return label;
}

static const struct label *label_of(struct call_tree *self, const struct step *step)
{
	size_t index = frame_key(step);
	struct label **function = array_item(&self->by_function, index);
	const struct source_line *called = self->keys.line ? frame_called_at(step) : NULL;

	if (!*function)
		*function = add_label(self, step, NULL);
	if (!called)
		return *function;

	uint64_t key = (uint64_t)(*function)->id << 32 |
		       (step->instance ? step->instance->id : step->site->id);
	struct label *label = map_get(&self->by_site, key);

	if (!label) {
		label = label_of_line(self, step, *function, called);
		map_put(&self->by_site, key, label);
	}
	return label;
}

static struct path *group_of(struct call_tree *self, const struct task *task)
{
	const struct tree_keys *keys = &self->keys;
	char comm[TASK_NAME_SIZE] = "", other[TASK_NAME_SIZE];
	uint64_t key = keys->tid ? task->tid : 0;
	const char *container = keys->container ? cgroup_label(task->cgroup) : "";
	struct group *group;

	if (keys->container)
		key ^= text_hash(container, strlen(container));
	if (keys->comm)
		key ^= text_hash(comm, strlen(task_comm(comm, task)));
	for (; (group = map_get(&self->by_task, key)); key++) {
		if (strcmp(group->container, container) == 0 &&
		    (!keys->tid || group->task.tid == task->tid) &&
		    (!keys->comm || strcmp(task_comm(other, &group->task), comm) == 0))
			return &group->path;
	}
	group = *array_add(&self->groups) = NEW(struct group);
	group->task = *task;
	group->task.cgroup = NULL;
	snprintf(group->container, sizeof(group->container), "%s", container);
	map_put(&self->by_task, key, group);
	group->path.id = ++self->last_id;
	return &group->path;
}

static uint64_t child_key(const struct path *parent, const struct label *label)
{
	return (uint64_t)parent->id << 32 | label->id;
}

static struct path *new_path(struct call_tree *self, struct path *parent)
{
	struct path *path = NEW(struct path);

	path->parent = parent;
	path->depth = parent->depth + 1;
	path->id = ++self->last_id;
	return path;
}

static void link_to_parent(struct path *path)
{
	path->next_sibling = path->parent->first_child;
	path->parent->first_child = path;
}

static struct path *child_of(struct call_tree *self, struct path *parent, const struct label *label)
{
	struct path *path = map_get(&self->by_parent, child_key(parent, label));

	if (!path) {
		path = new_path(self, parent);
		path->label = label;
		link_to_parent(path);
		map_put(&self->by_parent, child_key(parent, label), path);
	}
	return path;
}

static void open_frame(struct call_tree *self, struct tree_stack *stack, const struct step *step)
{
	size_t depth = stack->frames.count;
	const struct cgroup *cgroup = self->keys.container ? step->at.task.cgroup : NULL;
	/* By container, an interrupt is a root of its own. */
	struct path *parent = depth && stack->frames.at[depth - 1].cgroup == cgroup ?
				      stack->frames.at[depth - 1].path :
				      group_of(self, &step->at.task);
	bool detached = may_be_renamed(step);
	struct path *path =
		detached ? new_path(self, parent) : child_of(self, parent, label_of(self, step));

	*array_add(&stack->frames) = (struct tree_frame){
		.path = path, .number = self->frames++, .cgroup = cgroup, .detached = detached
	};
}

static void add_calls(struct path *path, uint64_t calls, uint64_t longest, struct bookmark slowest)
{
	if (calls && (!path->calls || longest > path->longest)) {
		path->longest = longest;
		path->slowest = slowest;
	}
	path->calls += calls;
}

/* Adds all that is beneath `from` to `to`, and frees `from`. */
static void graft(struct call_tree *self, struct path *from, struct path *to)
{
	struct move {
		struct path *from, *to;
	};
	ARRAY(struct move) moves = {};

	*array_add(&moves) = (struct move){ from, to };
	while (moves.count) {
		struct move move = moves.at[--moves.count];

		move.to->self += move.from->self;
		move.to->incomplete += move.from->incomplete;
		add_calls(move.to, move.from->calls, move.from->longest, move.from->slowest);
		for (struct path *path = move.from->first_child; path; path = path->next_sibling) {
			map_remove(&self->by_parent, child_key(move.from, path->label));
			*array_add(&moves) =
				(struct move){ path, child_of(self, move.to, path->label) };
		}
		free(move.from);
	}
	free(moves.at);
}

static void close_frame(struct call_tree *self, struct tree_stack *stack, const struct step *step)
{
	const struct tree_frame *frame = &stack->frames.at[--stack->frames.count];
	struct tree_frame *parent = stack_top(&stack->frames);
	struct cost cost = cost_settle(step, &frame->beneath, parent ? &parent->beneath : NULL);
	struct path *path = frame->path;

	if (frame->detached) {
		path = child_of(self, path->parent, label_of(self, step));
		graft(self, frame->path, path);
	}
	coverage_add_close(&self->coverage, step);
	path->self += cost.self;
	path->incomplete += cost.outcome == OUTCOME_INCOMPLETE;
	add_calls(path, cost.outcome != OUTCOME_INCOMPLETE, cost.duration,
		  (struct bookmark){ frame->number, stack->frames.at[0].number });
}

static void list_paths(struct call_tree *self)
{
	self->paths.count = 0;
	array_each(group, &self->groups) {
		struct path *top = &(*group)->path;

		for (struct path *path = top; path; path = (struct path *)path_next(top, path)) {
			path->id = self->paths.count;
			*array_add(&self->paths) = path;
		}
	}
}

static int compare_labels(const void *left, const void *right)
{
	const struct path *a = *(void *const *)left, *b = *(void *const *)right;

	return strcmp(a->label->text, b->label->text) ?: descending(b->id, a->id);
}

static void sort_children(struct call_tree *self)
{
	autofree struct path **sorted = must_alloc(self->paths.count, sizeof(*sorted));
	size_t count = 0;

	array_each(path, &self->paths) {
		(*path)->first_child = NULL;
		if ((*path)->parent)
			sorted[count++] = *path;
	}
	qsort(sorted, count, sizeof(*sorted), compare_labels);
	while (count--)
		link_to_parent(sorted[count]);
}

static void finish(struct call_tree *self)
{
	map_deinit(&self->by_parent, NULL);
	list_paths(self);
	self->counts_calls = coverage_lacks_durations(&self->coverage);
	for (size_t i = self->paths.count; i--;) {
		struct path *path = self->paths.at[i];

		if (self->counts_calls && path->label && path->label->kind == FRAME_CALL)
			path->self = path->calls;
		path->total += path->self;
		*(path->parent ? &path->parent->total : &self->total) += path->total;
	}
	sort_children(self);
}

void call_tree_put(struct call_tree *self, const struct step *step)
{
	if (step->kind == STEP_OPEN)
		open_frame(self, array_item(&self->tracks, step->track), step);
	else if (step->kind == STEP_CLOSE)
		close_frame(self, &self->tracks.at[step->track], step);
	else if (step->kind == STEP_LOSS)
		coverage_add_loss(&self->coverage, step);
	else if (step->kind == STEP_END)
		finish(self);
}

void call_tree_deinit(struct call_tree *self)
{
	array_each(label, &self->labels) {
		free((*label)->text);
		free((*label)->name);
		free((*label)->called_file);
		free((void *)(*label)->defined.file);
		free(*label);
	}
	array_each(stack, &self->tracks) {
		array_each(frame, &stack->frames) {
			if (frame->detached)
				link_to_parent(frame->path);
		}
		free(stack->frames.at);
	}
	list_paths(self);
	/* A group begins with its path, so this frees the groups too. */
	array_each(path, &self->paths)
		free(*path);
	free(self->labels.at);
	free(self->paths.at);
	free(self->groups.at);
	free(self->tracks.at);
	free(self->by_function.at);
	map_deinit(&self->by_site, NULL);
	map_deinit(&self->by_line, NULL);
	map_deinit(&self->by_task, NULL);
	map_deinit(&self->by_parent, NULL);
}

char *group_name(char name[GROUP_NAME_SIZE], const struct call_tree *tree,
		 const struct group *group)
{
	char task[TASK_NAME_SIZE];

	snprintf(name, GROUP_NAME_SIZE, "%s%s%s", group->container,
		 tree->keys.container && tree->keys.tid ? " " : "",
		 tree->keys.tid ? task_name(task, &group->task) : "");
	return name;
}

const struct path *path_next(const struct path *top, const struct path *path)
{
	if (path->first_child)
		return path->first_child;
	while (path != top && !path->next_sibling)
		path = path->parent;
	return path == top ? NULL : path->next_sibling;
}
