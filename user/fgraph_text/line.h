/* The parts of one line of function_graph text. */
#pragma once

#include "model/source.h"
#include "model/step.h"

enum __attribute__((packed)) line_kind {
	LINE_UNKNOWN,
	LINE_FILLER, /* blank, a header or a rule */
	LINE_OPEN, /* an opener: "f() {" */
	LINE_LEAF, /* "f();" */
	LINE_CLOSE, /* a closer: "}" */
	LINE_COMMENT,
	LINE_BANNER, /* a context switch: "old-1 => new-2" */
	LINE_LOST,
	LINE_IRQ_ARROW, /* "==========>" */
	LINE_DUMP, /* begins a dump of the trace in the kernel's log */
};

/* How a LINE_LOST tells of a loss. */
enum loss_report {
	REPORT_HERE, /* events are missing at this place */
	REPORT_WRAPPED, /* a CPU's oldest events were overwritten; a header may have counted them */
	REPORT_TOTAL, /* of the whole run, so it includes those that are shown in their places */
	REPORT_OVERRUNS, /* counts the calls that were too deep, in the task of the latest record */
};

/* The strings point into the line, and are NULL where it has none. */
struct line {
	enum line_kind kind;
	struct graph_columns columns;
	bool trace_cmd;
	struct moment at; /* in a banner, with the new task */
	struct task old_task;
	int32_t indent; /* blanks before the body, less those that the kernel puts before a root */
	bool has_depth; /* as a number, in place of indentation */
	uint32_t depth;

	bool has_duration;
	bool marked;
	uint64_t duration;
	enum loss_report report;
	uint64_t lost_events; /* in a closer, as under REPORT_OVERRUNS */

	char *name;
	char *module;
	char *text; /* arguments, or a comment */
	char *retval;
	bool retval_equals;
	enum frame_kind frame;
	enum gap gap;

	char *caller;
	char *caller_module;
	uint32_t offset, size;
	char *file;
	uint32_t file_line;
};

static inline bool line_is_call(const struct line *line)
{
	return line->kind == LINE_OPEN || line->kind == LINE_LEAF || line->kind == LINE_CLOSE;
}
