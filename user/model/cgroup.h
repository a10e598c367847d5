/* A cgroup, and the container that it belongs to. */
#pragma once

#include "base/alloc.h"

#define CGROUP_LABEL_SIZE 256

/* All text is printable and shorter than CGROUP_LABEL_SIZE, but for the path. Unknown is "". */
struct cgroup {
	const char *path; /* from the root of the hierarchy */
	const char *label; /* what results show: the name, after the namespace and pod if any */
	const char *name; /* of the container or unit; else its short id; else the path */
	const char *container_id;
	const char *pod;
	const char *namespace;
	const char *runtime; /* "" outside all containers and units */

	/* Only in a live trace. */
	uint64_t id;
	uint64_t removed_at; /* 0 while it exists */
	uint32_t holds; /* reference count, of events that are kept for later */
	bool top; /* the container's own cgroup, not one beneath it */
};

/* Repeatable --cgroup and --container. */
struct cgroup_filters {
	struct strings paths;
	struct strings containers;
};

static inline bool cgroup_filters_are_set(const struct cgroup_filters *filters)
{
	return filters->paths.count || filters->containers.count;
}

/* Calls in interrupts have no cgroup. */
static inline const char *cgroup_label(const struct cgroup *cgroup)
{
	return cgroup ? cgroup->label : "(none)";
}

enum cgroup_match { MATCH_NONE, MATCH_ID_PREFIX, MATCH_NAME };

enum cgroup_match cgroup_match(const struct cgroup *cgroup, const char *name_or_id);

/* A path as the user gave it, with or without the mount point, as "/a/b". Free it. */
char *cgroup_normal_path(const char *given);

/* Whether `path` is `top` or lies beneath it. */
bool cgroup_path_is_within(const char *path, const char *top);

/* Adds a container's label and short id to a list for a message, unless it is there already. */
void cgroup_add_candidate(struct strings *candidates, const struct cgroup *cgroup);
/* Free it. */
static inline char *cgroup_join_candidates(const struct strings *candidates)
{
	return strings_join(candidates, 20, candidates->count, ", ");
}
