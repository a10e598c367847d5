/* All calls of a trace, merged by their path from the root. It outlasts the trace's `code`. */
#pragma once

#include "analysis/coverage.h"
#include "analysis/forest.h"
#include "analysis/naming.h"

/* What tells two paths apart, besides their functions. */
struct tree_keys {
	bool comm;
	bool tid;
	bool container;
	bool line; /* the source line of each call */
	bool full_source_path; /* in labels */
};

/*
 * The tasks that have the same keys. If there are many groups, the paths beneath `path` may be
 * packed; see group_unpack(). `path.total` is valid even then.
 */
struct tree_group {
	struct path path;
	struct packed_paths packed;
	uint64_t latest_root; /* as in a bookmark */
	uint32_t number; /* its index in the tree's `groups` */
	struct task task; /* the first of them, without its cgroup */
	char container[CGROUP_LABEL_SIZE]; /* empty unless that is a key */
};

struct tree_frame {
	struct path *path;
	struct beneath beneath;
	uint64_t number;
	const struct cgroup *cgroup;
	bool detached; /* its name is not known yet, so `path` joins the tree only as it closes */
};

struct tree_stack {
	ARRAY(struct tree_frame) frames;
};

/* All zeroes, but for the keys, is an empty one. It is fit to read after STEP_END. */
struct call_tree {
	struct tree_keys keys;
	ARRAY(struct tree_group *) groups;
	ARRAY(struct label *) labels;
	struct coverage coverage;
	uint64_t total;
	bool counts_calls; /* the trace has no durations, so `self` and `total` are in calls */

	uint64_t frames;
	struct forest forest;
	size_t left_unpacked; /* how many paths the latest packing left */
	ARRAY(struct tree_stack) tracks;
	ARRAY(struct label *) by_function;
	struct map by_site, by_line, by_task;
};

void call_tree_put(struct call_tree *self, const struct step *step);
void call_tree_deinit(struct call_tree *self);

#define GROUP_NAME_SIZE (CGROUP_LABEL_SIZE + TASK_NAME_SIZE)

/* Whether exports show a frame for each group, and what that is called. Returns `name`. */
static inline bool tree_names_groups(const struct call_tree *tree)
{
	return tree->keys.tid || tree->keys.container;
}

char *group_name(char name[GROUP_NAME_SIZE], const struct call_tree *tree,
		 const struct tree_group *group);

/* Returns the group's path if it had to be unpacked, or else NULL. */
struct path *group_unpack(const struct call_tree *tree, const struct tree_group *group);
void group_repack(struct path **unpacked);

/* Gives a group its paths until the end of the block. */
#define borrow_paths(tree, group)                                             \
	cleanup(group_repack) __attribute__((unused)) struct path *unpacked = \
		group_unpack(tree, group)

static inline double call_tree_percent(const struct call_tree *tree, uint64_t weight)
{
	return tree->total ? 100.0 * (double)weight / (double)tree->total : 0;
}
