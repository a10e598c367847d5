/* The members of a view that a file can bring along. */
#include "model/view.h"

#define MEMBER(name, member, ...)                                                        \
	{                                                                                \
		name, offsetof(struct view, member), sizeof(((struct view *)0)->member), \
			__VA_ARGS__                                                      \
	}

const struct view_member view_members[] = {
	MEMBER("args", values.args, true, .notation = true),
	MEMBER("retval", values.retval, true, .notation = true),
	MEMBER("retval-hex", values.hex, true, .notation = true),
	MEMBER("pretty", values.pretty, true, .notation = true),
	MEMBER("fold-wrappers", folds_wrappers, true, .notation = true),
	MEMBER("mark-origins", root_test.marks_origins, true, .notation = true),
	MEMBER("retaddr", retaddr, true),
	MEMBER("nosleep-time", no_sleep_time, true),
	MEMBER("verbose", verbose_columns, true),
	MEMBER("container", containers, true),
	MEMBER("tail", tail, true),
	MEMBER("noduration", no_duration, true),
	MEMBER("thresh", threshold, INT64_MAX),
	MEMBER("slower-than", root_test.slower_than, INT64_MAX),
	MEMBER("errors", root_test.error, ANY_ERROR),
	MEMBER("by-task", by_task, true),
	MEMBER("stack", stack, true),
	MEMBER("srcline", srcline, true),
	MEMBER("full-source-path", full_source_path, true),
	MEMBER("tracer", tracer, TRACER_FUNCTION),
	MEMBER("call-graph", call_graph, true),
	MEMBER("irq-info", irq_info, true),
	{},
};

/* Every host that we run on is little-endian, so the low bytes of a number come first. */
uint64_t view_get(const struct view *view, const struct view_member *member)
{
	uint64_t value = 0;

	memcpy(&value, (const char *)view + member->offset, member->size);
	return value;
}

void view_set(struct view *view, const struct view_member *member, uint64_t value)
{
	memcpy((char *)view + member->offset, &value, member->size);
}
