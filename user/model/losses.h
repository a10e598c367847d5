/* The ways in which a trace can lose calls, and its count of them. */
#pragma once

#include "base/common.h"

#define UNKNOWN_COUNT UINT64_MAX

enum loss {
	LOSS_RING_FULL,
	LOSS_NO_SLOT,
	LOSS_TOO_DEEP,
	LOSS_NO_EXIT,
	LOSS_GUARD, /* to the kernel's recursion guard; an upper bound */
	LOSS_DAMAGED, /* in a part of a recording that cannot be read */
	LOSS_LEFT_OUT, /* of a very long root, to bound memory */
	LOSSES
};

/* Why a trace ends before it should. */
enum early_end {
	END_ON_TIME,
	END_CUT_SHORT, /* the end of its recording is missing */
	END_NO_ROOM, /* its recording reached the size limit, or filled the disk */
	END_FAILED, /* tracing, reading or writing failed */
	EARLY_ENDS
};

/* All that the outputs say of one kind of loss. */
struct loss_name {
	const char *key; /* in JSON, and as a metric's label */
	const char *before, *after; /* around its count in the closing line */
	bool even_if_zero; /* the closing line always has it */
	bool in_metrics; /* the monitor exports a counter of it */
};

extern const struct loss_name loss_names[LOSSES];

struct early_end_name {
	const char *json;
	const char *sentence; /* NULL for END_ON_TIME */
};

extern const struct early_end_name early_end_names[EARLY_ENDS];

/* Each call that the kernel made counts once: as whole, as unfinished or under one loss. */
struct totals {
	uint64_t calls;
	uint64_t unfinished;
	uint64_t lost[LOSSES];
	uint64_t lost_events; /* as far as the gaps give their sizes */
	uint64_t unknown_gaps;
	uint64_t rejected; /* roots that failed a test in the kernel */
	uint64_t failed_reads; /* of expressions there */
	enum early_end early_end;
	bool final; /* the trace has ended */
};

/* Counts a gap of `events` entries and exits, or of UNKNOWN_COUNT. */
static inline void totals_add_gap(struct totals *totals, uint64_t events)
{
	if (events == UNKNOWN_COUNT)
		totals->unknown_gaps++;
	else
		totals->lost_events += events;
}
