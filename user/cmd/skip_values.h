/* For sinks that print no arguments or return values. */
#pragma once

#include "cmd/pipeline.h"

/*
 * A file's values are formatted unless someone declines, which would take most of a summary's time.
 * A step's `error` stays. Call this while creating the sink.
 */
static inline void pipeline_skip_values(struct pipeline *pipeline)
{
	((struct options *)pipeline->options)->values = (struct value_style){};
}
