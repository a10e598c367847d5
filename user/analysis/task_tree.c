/* Works out which task is whose child. */
#include "analysis/task_tree.h"

#include "analysis/cost.h"

#define INIT_PID 1

static bool descends_from(const struct task_node *node, const struct task_node *ancestor)
{
	while (node && node != ancestor)
		node = node->parent;
	return node != NULL;
}

/* A thread belongs under its process or, if the leader made no call, under the process's parent. */
static struct task_node *find_parent(const struct task_tree *self, const struct task *task,
				     bool last_chance)
{
	struct task_node *leader =
		task->pid != task->tid ? map_get(&self->by_tid, task->pid) : NULL;

	if (leader || (task->pid != task->tid && !last_chance))
		return leader;
	return task->parent_pid ? map_get(&self->by_tid, task->parent_pid) : NULL;
}

/* An orphan passes to init or to an ancestor. Any other change of parent means a reused id. */
static bool is_same_task(const struct task_tree *self, const struct task_node *node,
			 const struct task *task)
{
	if (node->task.pid != task->pid)
		return false;
	if (task->parent_pid == node->latest_parent || !node->latest_parent ||
	    task->parent_pid <= INIT_PID)
		return true;

	const struct task_node *adopter = map_get(&self->by_tid, task->parent_pid);

	return adopter && descends_from(node->parent, adopter);
}

static void see(struct task_tree *self, const struct task *task)
{
	struct task_node *earlier = map_get(&self->by_tid, task->tid), *node = earlier;

	if (!node || !is_same_task(self, node, task)) {
		node = NEW(struct task_node);
		*node = (struct task_node){ .task = *task,
					    .number = self->nodes.count,
					    .parent = find_parent(self, task, false),
					    .earlier = earlier };
		*array_add(&self->nodes) = node;
		map_put(&self->by_tid, task->tid, node);
	}

	uint32_t first_parent = node->task.parent_pid ?: task->parent_pid;
	const struct cgroup *cgroup = task->cgroup ?: node->task.cgroup; /* an interrupt has none */

	node->task = *task;
	node->task.cgroup = cgroup;
	node->task.parent_pid = first_parent;
	node->latest_parent = task->parent_pid ?: node->latest_parent;
}

static int compare_tids(const void *left, const void *right, void *unused)
{
	const struct task_node *a = *(void *const *)left, *b = *(void *const *)right;

	return descending(a->task.tid, b->task.tid) ?: descending(a->number, b->number);
}

static void finish(struct task_tree *self)
{
	/* A parent that was seen only after its child is the first task to have had that id. */
	array_each(node, &self->nodes) {
		struct task_node *parent =
			(*node)->parent ? NULL : find_parent(self, &(*node)->task, true);

		while (parent && parent->earlier)
			parent = parent->earlier;
		if (parent && !descends_from(parent, *node))
			(*node)->parent = parent;
	}
	array_sort(&self->nodes, compare_tids, NULL);
	array_each(node, &self->nodes) {
		struct task_node *parent = (*node)->parent ?: &self->top;

		(*node)->parent = parent;
		(*node)->next_sibling = parent->first_child;
		parent->first_child = *node;
	}
}

void task_tree_put(struct task_tree *self, const struct step *step)
{
	/* A close without an exit repeats what was known of its task earlier. */
	if (step->kind == STEP_OPEN || (step->kind == STEP_CLOSE && step->timed))
		see(self, &step->at.task);
	else if (step->kind == STEP_END)
		finish(self);
}

void task_tree_deinit(struct task_tree *self)
{
	array_each(node, &self->nodes)
		free(*node);
	free(self->nodes.at);
	map_deinit(&self->by_tid, NULL);
}
