/* What report and export share: a file to read, and a call tree made of it. */
#pragma once

#include "analysis/call_tree.h"
#include "cmd/pipeline.h"

/* Checks that the command line of `command` names a trace, and only with -i. Logs. */
int require_input(const struct options *options, const char *command);

/* Fills `tree`, which stays the caller's, and then calls `done` unless that is NULL. */
struct step_sink *tree_sink_create(struct pipeline *pipeline, struct call_tree *tree,
				   void (*done)(struct pipeline *pipeline));
