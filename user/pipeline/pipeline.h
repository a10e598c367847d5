/* Joins a request's source, and the stages that it asks for, to a command's sink. */
#pragma once

#include "base/reader.h"
#include "base/writer.h"
#include "expression/judge.h"
#include "pipeline/request.h"
#include "stack/reconstructor.h"
#include "stack/root_gate.h"

#define STATUS_FAILURE 2

struct pipeline {
	const struct request *request;
	struct view view; /* the request's, completed by the source's */
	struct code code; /* owns all that events and steps point to */
	struct reader input;
	struct source *source;
	bool attached;
	struct reconstructor *reconstructor;
	const struct totals *totals; /* final at STEP_END */
	struct root_totals roots;
	struct binder binder;
	struct judge_totals judged;
	uint64_t uncounted; /* roots that failed their test on the way to --count */

	/* For the sink of pipeline_run(). */
	void *context;
	struct writer *writer; /* for -o, or standard output */
	bool takes_comments; /* set by a sink whose result may end in a line that begins with # */
	int error; /* a sink that fails logs why, and sets this to a negative errno */
};

/* A sink writes its result when it gets STEP_END. Returns NULL after setting `pipeline->error`. */
typedef struct step_sink *sink_factory(struct pipeline *pipeline);

/* Runs a whole command, up to the closing count of calls and losses. Returns the exit status. */
int pipeline_run(const struct request *request, sink_factory *create_sink, void *context);

/*
 * The parts of that, for a command that needs more. All log. This opens the source, and checks that
 * it supplies what the request needs.
 */
int pipeline_open(struct pipeline *pipeline, const struct request *request);

/* Does the slow part of starting now. Returns 1 if there is nothing to send after all. */
int pipeline_attach(struct pipeline *pipeline);

/* These send the filtered trace until it ends or `*stop` is set. The second takes over `sink`. */
int pipeline_send_events(struct pipeline *pipeline, struct event_sink *sink, const int *stop);
int pipeline_send_steps(struct pipeline *pipeline, struct step_sink *sink, int *stop);

/* What the request splits a result by. */
struct grouping pipeline_grouping(struct pipeline *pipeline);

/* The closing notices, once steps have been sent. */
void pipeline_print_totals(const struct pipeline *pipeline);

/* For --dry-run. */
int pipeline_print_plan(const struct pipeline *pipeline);

/* Returns the exit status: that of the traced command if it failed, or else that for `error`. */
int pipeline_close(struct pipeline *pipeline, int error);

source_pump pipeline_pump;
