/* Saves a source's events as a recording on their way to a sink. */
#pragma once

#include "cmd/source.h"
#include "recording/root_saver.h"

struct saving {
	struct event_sink sink;
	struct event_sink *out;
	struct recorder *recorder;
	struct root_saver *roots; /* under a root test */
	uint64_t unsaved; /* calls that came after the recording was full */
};

/* Fills in what a recorder of this source needs: `module_id`, its context, and the info. */
void saving_describe(struct source *source, struct recorder_options *options,
		     struct recording_info *info);

/* Sets `*stop` when the recording is full. Logs. Call saving_deinit() whatever the result. */
int saving_init(struct saving *saving, struct source *source, struct event_sink *out, int *stop);
/* Logs. */
int saving_deinit(struct saving *saving);
