/* function_graph text as a source of events: from tracefs, perf ftrace, trace-cmd or ourselves. */
#pragma once

#include "base/reader.h"
#include "model/source.h"

/* `asked` is the view of the command line. */
int text_reader_create(struct source **source, struct reader *input, const struct view *asked,
		       struct code *code);
