/* A flame graph: one SVG that needs no other file. */
#pragma once

#include "analysis/call_tree.h"
#include "base/writer.h"

/* If tasks are among the tree's keys, each has a box beneath its roots. */
void flamegraph_print(struct writer *writer, const struct call_tree *tree, const char *title);
