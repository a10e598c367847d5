/* All calls of a trace, merged by their path from the root. It outlasts the trace's `code`. */
#pragma once

#include "analysis/coverage.h"
#include "analysis/naming.h"

/* What tells two paths apart, besides their functions. */
struct tree_keys {
	bool comm;
	bool tid;
	bool container;
	bool line; /* the source line of each call */
	bool full_source_path; /* in labels */
};

/* One per function and kind of frame and, if lines are a key, per line that calls it. */
struct label {
	char *text; /* printable: "name (inline) file.c:12" */
	char *name;
	const struct label *function; /* the label without a line, which may be this one */
	struct source_line defined;
	uint32_t called_line;
	char *called_file; /* NULL unless lines are a key */
	uint32_t id; /* dense, from 0 */
	enum frame_kind kind;
};

/* Finds a frame again on a second reading. Frames are numbered from 0 as they open. */
struct bookmark {
	uint64_t frame;
	uint64_t root;
};

struct path {
	const struct label *label; /* NULL in a group, whose children are roots */
	struct path *parent;
	uint64_t self;
	uint64_t total; /* `self` plus the children's totals */
	uint64_t calls;
	uint64_t incomplete;
	uint64_t longest;
	struct bookmark slowest; /* the call that took `longest`, if there are any `calls` */
	struct path *first_child; /* in the order of their labels' text */
	struct path *next_sibling;
	uint32_t id; /* its index in the tree's `paths` */
	uint32_t depth; /* 0 in a group */
};

/* The tasks that the keys do not tell apart. */
struct group {
	struct path path;
	struct task task; /* the first of them, without its cgroup */
	char container[CGROUP_LABEL_SIZE]; /* empty unless that is a key */
};

struct tree_frame {
	struct path *path;
	struct beneath beneath;
	uint64_t number;
	const struct cgroup *cgroup;
	bool detached; /* `path` is its own until the frame closes, and has a name for sure */
};

struct tree_stack {
	ARRAY(struct tree_frame) frames;
};

/* All zeroes, but for the keys, is an empty one. It is fit to read after STEP_END. */
struct call_tree {
	struct tree_keys keys;
	ARRAY(struct group *) groups;
	ARRAY(struct path *) paths; /* parents first */
	ARRAY(struct label *) labels;
	struct coverage coverage;
	uint64_t total;
	bool counts_calls; /* the trace has no durations, so `self` and `total` are in calls */

	uint64_t frames;
	uint32_t last_id;
	ARRAY(struct tree_stack) tracks;
	ARRAY(struct label *) by_function;
	struct map by_site, by_line, by_task, by_parent;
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
		 const struct group *group);

/* Walks the paths beneath `top`, parents first: returns the one after `path`, or NULL. */
const struct path *path_next(const struct path *top, const struct path *path);

static inline double call_tree_percent(const struct call_tree *tree, uint64_t weight)
{
	return tree->total ? 100.0 * (double)weight / (double)tree->total : 0;
}
