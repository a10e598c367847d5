/* A trace in a file: a recording or function_graph text. */
#pragma once

#include "cmd/options.h"
#include "recording/player.h"
#include "text/text_reader.h"

struct file_source {
	struct reader input;
	struct debug_info debug_info;
	struct recording_info described; /* empty for text */
	struct player *player;
	struct text_reader *text;
};

/*
 * Opens `options->input`, and fills in what the command line left open from the file. Logs. Call
 * file_source_deinit() whatever the result.
 */
int file_source_init(struct file_source *file, struct options *options, struct code *code,
		     struct trace_info *info);
void file_source_deinit(struct file_source *file);

/* Logs. */
int file_source_run(struct file_source *file, const struct options *options, struct event_sink *out,
		    const int *stop);
