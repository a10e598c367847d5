/* Rebuilds each task's stack from events, and turns them into balanced steps. */
#pragma once

#include "stack/step.h"

struct reconstructor_options {
	bool inline_frames;
	bool backtraces;
	bool no_sleep_time;
	struct value_style values;
};

/* Each call that the kernel made counts once: as whole, as unfinished or under one loss. */
struct totals {
	uint64_t calls;
	uint64_t unfinished;
	uint64_t lost[LOSSES];
	bool final; /* the trace has ended */
};

struct reconstructor;

/* Takes over `out`. */
struct reconstructor *reconstructor_create(const struct reconstructor_options *options,
					   struct step_sink *out);
void reconstructor_destroy(struct reconstructor *reconstructor);

struct event_sink *reconstructor_input(struct reconstructor *reconstructor);
const struct totals *reconstructor_totals(const struct reconstructor *reconstructor);
