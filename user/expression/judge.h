/* Applies --where, --show and --by to a stream of events. */
#pragma once

#include "expression/binder.h"

struct judge_totals {
	uint64_t kept,
		rejected; /* the calls that --where is about; live, the kernel counts the latter */
	uint64_t undecided; /* rejected, and without their entry or exit */
	uint64_t failed_reads;
};

/* A live trace has only the calls that passed at their entry. The arguments must outlast it. */
struct event_sink *judge_create(struct binder *binder, bool no_sleep_time,
				struct judge_totals *totals, struct event_sink *out);
void judge_destroy(struct event_sink *judge);
