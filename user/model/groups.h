/* The values by which --by splits a result. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"

#define MAX_GROUPS 100000

enum group_kind {
	GROUP_UNKNOWN, /* the call has no such value, or it could not be read */
	GROUP_TEXT,
	GROUP_SIGNED,
	GROUP_UNSIGNED,
	GROUP_OVERFLOW, /* all values past the limit */
};

struct group {
	char *label; /* printable */
	uint64_t number;
	enum group_kind kind;
	uint32_t id; /* dense; that of GROUP_UNKNOWN is 0 */
};

/* All zeroes is an empty one. */
struct groups {
	ARRAY(struct group *);
	struct map by_label;
};

void groups_deinit(struct groups *groups);

/* Finds or adds one. `label` may be NULL for the two kinds that have only one group each. */
const struct group *groups_find(struct groups *groups, enum group_kind kind, const char *label,
				uint64_t number);

/* What a result is split by. All zeroes splits nothing. */
struct grouping {
	bool by_container;
	const char *title; /* "container", or the expression */
	struct groups *groups;
};

struct cgroup;

/* That of a call whose moment has this `cgroup` and this `group`. */
const struct group *grouping_find(const struct grouping *grouping, const struct cgroup *cgroup,
				  uint32_t group);
