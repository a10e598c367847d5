/* Merges calls by their path from the root. */
#include "analysis/call_tree.h"

#include "base/text.h"
#include "model/columns.h"

/* With more groups than this, their paths are packed whenever this many have gathered. */
#define FEW_GROUPS 64
#define LOOSE_PATHS 65536

/* A group that began a root within this many frames is active, and is not packed. */
#define RECENT_FRAMES 32768

static struct label *add_label(struct call_tree *self, const struct step *step,
			       const struct source_line *called)
{
	char place[SOURCE_LINE_SIZE + 2] = "";

	if (called)
		*put_source_line(put_literal(place, " "), called, self->keys.full_source_path) = 0;

	struct label *label = label_create(step->function, step->frame, place, self->labels.count);

	return *array_add(&self->labels) = label;
}

/* Several call sites may share a line. */
static struct label *label_of_line(struct call_tree *self, const struct step *step,
				   const struct label *function, const struct source_line *called)
{
	uint64_t key = text_hash(called->file, strlen(called->file)) ^
		       ((uint64_t)function->id << 32 | called->line);
	struct label *label;

	if (map_find(&self->by_line, key, label,
		     label->function == function && label->called_line == called->line &&
			     strcmp(label->called_file, called->file) == 0))
		return label;
	label = add_label(self, step, called);
	label->function = function;
	label->called_file = must_strdup(called->file);
	label->called_line = called->line;
	map_put(&self->by_line, key, label);
	return label;
}

static const struct label *label_of(struct call_tree *self, const struct step *step)
{
	size_t index = frame_key(step->function, step->frame);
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
	struct tree_group *group;

	if (keys->container)
		key ^= text_hash(container, strlen(container));
	if (keys->comm)
		key ^= text_hash(comm, strlen(task_comm(comm, task)));
	if (map_find(&self->by_task, key, group,
		     strcmp(group->container, container) == 0 &&
			     (!keys->tid || group->task.tid == task->tid) &&
			     (!keys->comm || strcmp(task_comm(other, &group->task), comm) == 0)))
		return &group->path;
	group = *array_add(&self->groups) = NEW(struct tree_group);
	group->task = *task;
	group->task.cgroup = NULL;
	snprintf(group->container, sizeof(group->container), "%s", container);
	map_put(&self->by_task, key, group);
	group->number = self->groups.count - 1;
	group->path.id = ++self->forest.last_id;
	return &group->path;
}

/* Bounds memory: every task has its own copy of the paths, and most are idle or have ended. */
static out_of_line void pack_groups(struct call_tree *self)
{
	autofree struct map open = {};

	array_each(stack, &self->tracks) {
		array_each(frame, &stack->frames)
			map_put(&open, frame->path->id, frame);
	}
	array_each(group, &self->groups) {
		if ((*group)->path.first_child &&
		    self->frames - (*group)->latest_root > RECENT_FRAMES)
			forest_pack(&self->forest, &(*group)->path, &open, self->labels.at,
				    &(*group)->packed);
	}
	self->left_unpacked = self->forest.by_parent.count;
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
	struct path *path = detached ? forest_new_path(&self->forest, parent) :
				       forest_child(&self->forest, parent, label_of(self, step));

	if (!parent->depth)
		container_of(parent, struct tree_group, path)->latest_root = self->frames;
	*array_add(&stack->frames) = (struct tree_frame){
		.path = path, .number = self->frames++, .cgroup = cgroup, .detached = detached
	};
	if (self->groups.count > FEW_GROUPS &&
	    self->forest.by_parent.count >
		    LOOSE_PATHS + self->groups.count + 2 * self->left_unpacked)
		pack_groups(self);
}

static void close_frame(struct call_tree *self, struct tree_stack *stack, const struct step *step)
{
	const struct tree_frame *frame = &stack->frames.at[--stack->frames.count];
	struct tree_frame *parent = stack_top(&stack->frames);
	struct cost cost = cost_settle(step, &frame->beneath, parent ? &parent->beneath : NULL);
	struct path *path = frame->path;

	if (frame->detached) {
		path = forest_child(&self->forest, path->parent, label_of(self, step));
		forest_graft(&self->forest, frame->path, path);
	}
	coverage_add_close(&self->coverage, step);
	path->self += cost.self;
	path->incomplete += cost.outcome == OUTCOME_INCOMPLETE;
	path_add_calls(path, cost.outcome != OUTCOME_INCOMPLETE, cost.duration,
		       (struct bookmark){ frame->number, stack->frames.at[0].number });
}

static void finish(struct call_tree *self)
{
	self->counts_calls = coverage_lacks_durations(&self->coverage);
	array_each(each, &self->groups) {
		struct tree_group *group = *each;

		if (group->packed.bytes.count) {
			forest_pack(&self->forest, &group->path, &(struct map){}, self->labels.at,
				    &group->packed);
			group->path.total =
				self->counts_calls ? group->packed.calls : group->packed.self;
		} else {
			path_settle(&group->path, self->counts_calls);
		}
		self->total += group->path.total;
	}
	forest_deinit(&self->forest);
}

struct path *group_unpack(const struct call_tree *tree, const struct tree_group *group)
{
	struct path *top = &tree->groups.at[group->number]->path;
	struct forest forest = { .last_id = top->id };

	if (top->first_child || !group->packed.bytes.count)
		return NULL;
	forest_unpack(&forest, top, tree->labels.at, &group->packed);
	forest_deinit(&forest);
	path_settle(top, tree->counts_calls);
	return top;
}

void group_repack(struct path **unpacked)
{
	if (*unpacked)
		path_free_beneath(*unpacked);
}

void call_tree_put(struct call_tree *self, const struct step *step)
{
	if (step->kind == STEP_OPEN)
		open_frame(self, array_item(&self->tracks, step->track), step);
	else if (step->kind == STEP_CLOSE)
		close_frame(self, &self->tracks.at[step->track], step);
	else if (step->kind == STEP_END)
		finish(self);
}

void call_tree_deinit(struct call_tree *self)
{
	array_each(label, &self->labels)
		label_destroy(*label);
	array_each(stack, &self->tracks) {
		array_each(frame, &stack->frames) {
			if (frame->detached) {
				path_free_beneath(frame->path);
				free(frame->path);
			}
		}
		free(stack->frames.at);
	}
	array_each(group, &self->groups) {
		path_free_beneath(&(*group)->path);
		free((*group)->packed.bytes.at);
		free(*group);
	}
	free(self->labels.at);
	free(self->groups.at);
	free(self->tracks.at);
	free(self->by_function.at);
	map_deinit(&self->by_site, NULL);
	map_deinit(&self->by_line, NULL);
	map_deinit(&self->by_task, NULL);
	forest_deinit(&self->forest);
}

char *group_name(char name[GROUP_NAME_SIZE], const struct call_tree *tree,
		 const struct tree_group *group)
{
	char task[TASK_NAME_SIZE];

	snprintf(name, GROUP_NAME_SIZE, "%s%s%s", group->container,
		 tree->keys.container && tree->keys.tid ? " " : "",
		 tree->keys.tid ? task_name(task, &group->task) : "");
	return name;
}
