/* Formats steps as the lines of function_graph. */
#pragma once

#include "base/writer.h"
#include "model/source.h"
#include "model/step.h"

struct graph_style {
	struct value_style values;
	struct graph_columns columns;
	bool tail; /* name every closer */
	bool retaddr;
	bool containers;
	bool inline_frames; /* and with them demangled names, which the kernel never prints */
	bool srcline;
	bool full_source_path;
	bool colour;
};

/* What the kernel's printer remembers of each CPU. */
struct cpu_memory {
	struct task task;
	char column[8]; /* " 12) ", with up to five digits */
	uint8_t column_length; /* 0 before its first line */
	ARRAY(const struct function *) opened; /* by depth */
};

struct graph_lines {
	struct writer *writer;
	struct graph_style style;
	bool usual_columns; /* the CPU and the duration */
	bool annotates; /* the style asks for more than a call's own values in its comment */
	ARRAY(struct cpu_memory) cpus;
};

void graph_lines_init(struct graph_lines *lines, struct writer *writer,
		      const struct graph_style *style);
void graph_lines_deinit(struct graph_lines *lines);

/* Writes the values of a step that has some at `out`, and returns the end. */
char *graph_put_values(char *out, const struct step *step, const struct value_style *style);

/* Likewise for " a=1 b=2", the values of --show. `step` may be NULL, or have none. */
char *graph_put_shown(char *out, const struct step *step, const struct value_style *style);

void graph_put_header(struct graph_lines *lines);
void graph_put_loss(struct writer *writer, const struct step *loss);
void graph_put_step(struct graph_lines *lines, const struct step *step);
/* An opener or, if `close` is not NULL, the one line of a call with nothing beneath it. */
void graph_put_opening(struct graph_lines *lines, const struct step *open,
		       const struct step *close);
