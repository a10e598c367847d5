/* What each format of `bpfgraph export` implements. cmd/export.c lists them. */
#pragma once

#include "analysis/call_tree.h"
#include "base/writer.h"

struct export_target {
	struct writer *writer;
	const char *title;
	struct value_style values;
	bool has_times; /* false for text without a time column */
	const struct totals *const *totals; /* to be read at STEP_END */
};

/* A format has one of the two functions. */
struct export_format {
	/* For a record per frame. The steps come with arguments and return values. */
	struct step_sink *(*create_sink)(const struct export_target *to);
	/* For calls that are merged by path. Logs. */
	int (*print_tree)(const struct export_target *to, const struct call_tree *tree);
	bool needs_lines; /* source lines, even without --srcline */
	bool binary;
};
