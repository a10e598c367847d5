/* What the commands share that gather a whole trace before they print. */
#pragma once

#include "cli/options.h"
#include "pipeline/pipeline.h"

/* Checks that the command line names a trace, and only with -i. Logs. */
int require_input(const struct command_line *line);

/* Both get the pipeline's `context` as `own`. */
typedef void analysis_put(void *own, const struct step *step);
typedef void analysis_finish(void *own, struct pipeline *pipeline);

/* Gives every step to `put`, and calls `finish` after STEP_END. */
struct step_sink *analysis_sink_create(struct pipeline *pipeline, analysis_put *put,
				       analysis_finish *finish);
