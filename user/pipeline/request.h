/* All that a run is asked to do. It is complete once the command line is parsed, and read-only. */
#pragma once

#include "filter/filters.h"
#include "live/live.h"
#include "model/view.h"

/* How much of each call the command's result shows. */
enum shown { SHOWS_FRAMES, SHOWS_VALUES, SHOWS_NOTHING };

/* Each may be NULL. */
struct files {
	const char *input;
	const char *output;
	const char *record;
	uint64_t max_size; /* of the recording; 0 for the default */
	uint64_t last; /* for a flight recorder: how much of the past it keeps; else 0 */
};

struct request {
	struct function_filters functions;
	struct scope scope;
	struct expressions expressions;
	uint32_t count; /* of the roots to keep; 0 for no limit */
	struct live_options live;
	struct files files;
	struct view view;
	struct view given; /* a member is not 0 if the command line sets it, even to off */
	enum shown shown;
	bool replays_view; /* it takes all of a file's view, and not just the notation of values */
	bool keeps_wrappers; /* even under --pretty, as its frames must match an earlier reading's
			      */
	bool dry_run;
};

void request_deinit(struct request *request);

/* Whether any of its results goes to standard output, where a command's own would corrupt it. */
bool request_takes_stdout(const struct request *request);

/* The request's view, with what it leaves open taken from `brought`, and all that it implies. */
struct view request_view(const struct request *request, const struct view *brought);

/* The HAS_ values that it takes to show `view`. */
unsigned int request_needs(const struct request *request, const struct view *view);

/* Fails if the source `name` lacks one of them, or warns if the rest is still right. Logs. */
int request_check(const struct request *request, const struct view *view, unsigned int supplies,
		  const char *name);
