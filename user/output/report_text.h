/* Prints call chains and the task tree in the layouts of perf report. */
#pragma once

#include "analysis/task_tree.h"
#include "base/writer.h"
#include "output/report_columns.h"

void report_print(struct writer *writer, const struct call_tree *tree,
		  const struct report_style *style);
void report_print_tasks(struct writer *writer, const struct task_tree *tree);
