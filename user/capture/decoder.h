/* Turns the records of the collector's batches into events. */
#pragma once

#include "capture/cgroups.h"
#include "stack/event.h"

/* Gives meaning to the numbers in records. Each is asked about once. */
struct namer {
	const struct function *(*function)(struct namer *namer, uint32_t number);
	/* NULL if the address says nothing about the caller. */
	const struct call_site *(*site)(struct namer *namer, uint64_t address);
};

/* What the records of one slot have said so far. All zeroes is the start. */
struct lane_history {
	uint64_t time;
	uint32_t calls;
	uint32_t depth;
	uint16_t host;
};

struct decoder {
	struct namer *namer;
	struct event_sink *out;
	bool followed_arguments; /* the collector fetches strings */
	bool exit_flags;
	ARRAY(const struct function *) functions;
	struct map sites;
	struct arguments arguments;
	struct backtrace *backtrace;
	char flags[256][FLAGS_SIZE];
	struct event event;
	struct cgroups *cgroups; /* to be set if the collector labels its batches */
};

void decoder_init(struct decoder *decoder, struct namer *namer, struct event_sink *out,
		  bool followed_arguments, bool exit_flags);
void decoder_deinit(struct decoder *decoder);

/* Makes the decoder ask its namer afresh. */
void decoder_forget_names(struct decoder *decoder);

/*
 * Sends the events of `batch` from record `at` on: the first in any case, and the others while they
 * are no later than `until`. Returns where it stopped.
 */
uint32_t decoder_run(struct decoder *decoder, struct lane_history *lane, const struct batch *batch,
		     uint32_t at, uint64_t until);
