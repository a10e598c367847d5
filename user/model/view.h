/* How a trace is to be shown. The command line gives one, and a file may bring another. */
#pragma once

#include "model/values.h"

#define ANY_ERROR (MAX_ERRNO + 1)

/* --slower-than and --errors. With neither, every root passes. With both, it must pass both. */
struct root_test {
	uint64_t slower_than;
	int error; /* 0, an errno, or ANY_ERROR */
	bool marks_origins; /* even without `error`, as in a recording that was made with it */
};

static inline bool root_test_is_set(const struct root_test *test)
{
	return test->slower_than || test->error;
}

enum inline_mode {
	INLINE_IF_AT_HAND,
	INLINE_REQUIRED, /* and worth a download */
	INLINE_OFF,
};

struct debug_options {
	enum inline_mode mode;
	const char *vmlinux; /* NULL to search */
	bool lines; /* source lines are wanted too */
};

enum tracer { TRACER_DEFAULT, TRACER_GRAPH, TRACER_FUNCTION };

struct view {
	enum tracer tracer;
	struct value_style values;
	struct root_test root_test;
	struct debug_options debug;
	uint64_t threshold;
	bool no_sleep_time;
	bool folds_wrappers; /* of system calls */
	bool by_task;
	bool containers;
	bool stack;
	bool srcline;
	bool full_source_path;
	bool verbose_columns;
	bool tail;
	bool no_duration;
	bool retaddr;
	bool call_graph;
	bool irq_info;
};

/* A member of a view that a file can bring along. */
struct view_member {
	const char *name; /* of its option; recordings store it, so never change one */
	size_t offset, size;
	uint64_t most; /* a larger value in a file is ignored */
	bool notation; /* it changes how values are written, and no count or time */
};

/* Ends with one that has no name. */
extern const struct view_member view_members[];

uint64_t view_get(const struct view *view, const struct view_member *member);
void view_set(struct view *view, const struct view_member *member, uint64_t value);
