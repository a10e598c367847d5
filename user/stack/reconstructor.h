/* Rebuilds each task's stack from events, and turns them into balanced steps. */
#pragma once

#include "model/step.h"

struct reconstructor_options {
	bool inline_frames;
	bool backtraces;
	bool readings;
	bool no_sleep_time;
	struct value_style values; /* which values to pass on; the sinks format them */
};

struct reconstructor;

/* Takes over `out`. */
struct reconstructor *reconstructor_create(const struct reconstructor_options *options,
					   struct step_sink *out);
void reconstructor_destroy(struct reconstructor *reconstructor);

struct event_sink *reconstructor_input(struct reconstructor *reconstructor);
const struct totals *reconstructor_totals(const struct reconstructor *reconstructor);
