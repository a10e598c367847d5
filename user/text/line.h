/* Takes apart one line of function_graph text, from the kernel or from trace-cmd. */
#pragma once

#include "output/graph_line.h"

enum line_kind {
	LINE_UNKNOWN,
	LINE_FILLER, /* blank, a header or a rule */
	LINE_OPEN,
	LINE_LEAF,
	LINE_CLOSE,
	LINE_COMMENT,
	LINE_BANNER,
	LINE_LOST,
	LINE_IRQ_ARROW,
};

/* The strings point into the line, and are NULL where it has none. */
struct line {
	enum line_kind kind;
	struct graph_columns columns;
	bool trace_cmd;
	struct moment at; /* in a banner, with the new task */
	struct task old_task;
	uint32_t indent; /* blanks before the body, beyond those that every line has */

	bool has_duration;
	bool marked;
	uint64_t duration;
	uint64_t lost_events;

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
	return line->kind >= LINE_OPEN && line->kind <= LINE_CLOSE;
}

/* Cuts up `text`, which ends in a NUL and has been through line_clean(). */
void line_parse(char *text, struct line *line);

#define LINE_LIMIT 65536
#define TAB_STOP 8
#define CLEAN_LINE_SIZE(length) (TAB_STOP * (length) + 1)

/*
 * Copies a line into CLEAN_LINE_SIZE() bytes, without what mailers, editors and terminals do to it:
 * quoting, byte-order marks, tabs, no-break spaces, colour, and blanks or a CR at the end.
 */
void line_clean(char *out, const char *text, size_t length);
