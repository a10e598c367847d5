/* What a source knows of its trace before it sends any event. */
#pragma once

#include "output/graph_line.h"

struct trace_info {
	uint32_t cpus; /* possible ones */
	bool has_times; /* text without a time column has none: every moment's time is 0 */
	bool has_tasks;
	bool has_containers;
	bool has_args;
	bool has_retvals; /* so a step's `error` means something */
	bool has_sleep_times;
	bool has_backtraces;
	bool has_addresses; /* the output may give kernel addresses away */
	bool is_text;
	struct graph_columns columns; /* of text */
};
