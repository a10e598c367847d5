/* Where a command's events come from: the running kernel, a recording or function_graph text. */
#pragma once

#include "cmd/file_source.h"

struct source {
	struct options *options;
	struct code code;
	struct trace_info info;
	struct live live; /* one of these two is in use */
	struct file_source file;
};

/*
 * Opens `options->input` or, without one, prepares a live trace. Checks the options that all
 * sources share. Logs. Call source_deinit() whatever the result.
 */
int source_init(struct source *source, struct options *options);

/*
 * Sends the events, after the options' filters, until they end or `*stop` is set. If there were
 * any, the last is EVENT_END. Logs, but not -EINTR, which says that a signal came first.
 */
int source_run(struct source *source, struct event_sink *out, const int *stop);

/* Returns the exit status for `error`, or that of the traced command if there is no error. */
int source_deinit(struct source *source, int error);
