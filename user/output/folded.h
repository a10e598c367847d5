/* Folded stacks: "a;b;c SELF_NS". */
#pragma once

#include "analysis/call_tree.h"
#include "base/writer.h"

/* If tasks are among the tree's keys, each stack begins with its task. */
void folded_print(struct writer *writer, const struct call_tree *tree);

/* Adds a printable name to a stack. A semicolon in it becomes a colon. */
void folded_put_frame(struct writer *writer, const char *name, bool first);
