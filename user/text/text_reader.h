/* Reads function_graph text: from tracefs, perf ftrace, trace-cmd report or ourselves. */
#pragma once

#include "base/reader.h"
#include "stack/trace_info.h"
#include "symbols/debug_info.h"

struct text_reader;

/*
 * Looks at the start of the text, and fills in `info`. `debug_info` has DWARF only under -k. Logs.
 * Call text_reader_destroy() whatever the result.
 */
int text_reader_create(struct text_reader **reader, struct reader *input, struct code *code,
		       struct debug_info *debug_info, struct trace_info *info);
void text_reader_destroy(struct text_reader *reader);

/* Sends events until the text ends or `*stop` is set, and then EVENT_END. Logs. */
int text_reader_run(struct text_reader *reader, struct event_sink *out, const int *stop);
