/* The tasks of a trace, each under its parent. */
#pragma once

#include "model/step.h"

struct task_node {
	struct task task; /* with its latest name and its first parent */
	uint32_t latest_parent;
	uint32_t number; /* in the order of first sight */
	struct task_node *parent;
	struct task_node *first_child; /* in rising tid order */
	struct task_node *next_sibling;
	struct task_node *earlier; /* the task that had this tid before */
};

/* All zeroes is an empty one. */
struct task_tree {
	struct task_node top; /* after STEP_END, parent of the tasks with no known parent */
	ARRAY(struct task_node *) nodes;
	struct map by_tid;
};

void task_tree_put(struct task_tree *self, const struct step *step);
void task_tree_deinit(struct task_tree *self);
