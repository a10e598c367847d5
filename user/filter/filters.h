/* What the user has chosen to trace: which functions, and in which tasks and times. */
#pragma once

#include "filter/pattern.h"
#include "filter/rule.h"
#include "model/cgroup.h"

struct function_filters {
	struct patterns roots; /* -G */
	struct patterns traced; /* -T */
	struct patterns never; /* -N */
	struct patterns hidden; /* -g */
};

struct id_list {
	ARRAY(uint32_t);
};

/* A task is traced if it is among `pids` or `tids`, where there are any, and passes the rest. */
struct scope {
	struct call_filter calls;
	struct strings comms; /* as given for `calls.comms` */
	struct id_list pids;
	struct id_list tids;
	struct cgroup_filters cgroups;
	bool *cpus; /* MAX_CPUS of them, or NULL for all */
	bool no_inherit;
	bool must_inherit; /* --inherit was given, and is not merely the default */
	/* Graphs may begin from `delay` after `start` on, or after the first event if that is 0. */
	uint64_t start;
	uint64_t delay;
	uint64_t duration; /* 0 for no limit */
};

static inline bool scope_lists_tasks(const struct scope *scope)
{
	return scope->pids.count || scope->tids.count;
}

/* Whether -T or -G names anything. */
static inline bool filters_choose_functions(const struct function_filters *filters)
{
	return filters->roots.count || filters->traced.count;
}

/* Whether --where is about every call, and not just the roots. */
static inline bool filters_judge_each_call(const struct function_filters *filters)
{
	return filters->traced.count && !filters->roots.count;
}

/*
 * A function's roles in the trace, from those of the lists that it is on; 0 if it is not traced.
 * -N beats the others, and without any -G, not `rooted`, a graph may begin anywhere.
 */
static inline uint8_t roles_in_effect(uint8_t listed, bool rooted)
{
	if (listed & ROLE_NEVER || !(listed & (ROLE_TRACED | ROLE_ROOT | ROLE_HIDDEN)))
		return 0;
	return listed | (rooted ? 0 : ROLE_ROOT);
}
