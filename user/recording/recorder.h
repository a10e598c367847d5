/* Saves events as a recording. */
#pragma once

#include "model/event.h"
#include "recording/info.h"

#define DEFAULT_RECORDING_SIZE (UINT64_C(1) << 30)

struct recorder_options {
	const char *path;
	uint64_t max_size;
	/* The build id of a module of the traced kernel, or NULL. The recorder frees it. */
	char *(*module_id)(void *context, const char *module);
	void *context;
	int *stop; /* set when nothing more can be saved */
};

struct recorder;

/* Copies `info`. The file appears with the first event. Logs. */
int recorder_create(struct recorder **recorder, const struct recorder_options *options,
		    const struct trace_info *info);
/* Logs. */
int recorder_destroy(struct recorder *recorder);

/* Whether it still saves calls. Once it does not, it takes only losses and EVENT_END. */
bool recorder_has_room(const struct recorder *recorder);
/* Whether that is for the size limit or the disk's, and not for an error. */
bool recorder_ran_out_of_room(const struct recorder *recorder);
void recorder_put(struct recorder *recorder, const struct event *event);
struct event_sink *recorder_input(struct recorder *recorder);
