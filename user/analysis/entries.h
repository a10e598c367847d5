/* The rows of a report: a call tree added up by function, by task, or by both. */
#pragma once

#include "analysis/call_tree.h"

/* A path of an entry's function. */
struct occurrence {
	const struct path *path;
	uint64_t weight; /* its total, less that of the occurrences beneath it */
	bool outermost;
};

struct entry {
	const struct tree_group *group;
	const struct label *label; /* NULL if the entry is a whole group */
	uint64_t total; /* recursion counts once */
	uint64_t self;
	uint64_t calls;
	uint64_t incomplete;

	/* Read these only from what entries_with_paths() gives. */
	bool has_paths;
	const struct path *slowest; /* holds its slowest call; NULL if none was whole */
	ARRAY(struct occurrence) occurrences;
};

struct entry_list {
	ARRAY(struct entry);
};

struct entries {
	struct entry_list sorted;
	uint64_t paths; /* in all groups */
	const struct call_tree *tree;
	bool by_function;
	ARRAY(struct entry_list) unpacked; /* by group */
};

/* The heaviest come first: by self time if `by_self`, or else by total. They point into `tree`. */
void entries_init(struct entries *self, const struct call_tree *tree, bool by_function,
		  bool by_self);
void entries_deinit(struct entries *self);

/* The entry or, if its group was packed, a copy that has its paths. That group stays unpacked. */
const struct entry *entries_with_paths(struct entries *self, const struct entry *entry);
