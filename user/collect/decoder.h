/* Turns the records of the collector's batches into events. */
#pragma once

#include "collect/cgroups.h"
#include "model/event.h"
#include "model/value_text.h"

struct batch;

/* Says what the numbers in records stand for. It is asked about each only once. */
struct namer {
	const struct function *(*function)(struct namer *namer, uint32_t number);
	/* NULL if the address says nothing about the caller. */
	const struct call_site *(*site)(struct namer *namer, uint64_t address);
	/* The function has returned an error, so its `own_errors` matter. */
	void (*failed)(struct namer *namer, uint32_t number);
	/* Spells what a recipe has fetched or, for FETCH_NOTHING, a pointer to a function; if it
	 * can. */
	bool (*describe)(struct namer *namer, enum fetch_kind kind, const void *value, size_t size,
			 struct text *text);
};

/* What the records of one slot have said so far. All zeroes is the start. */
struct slot_history {
	uint64_t time;
	uint32_t calls;
	uint32_t depth;
	uint16_t host;
	struct readings *readings; /* for the next entry or exit; free it */
};

struct decoder {
	struct namer *namer;
	struct event_sink *out;
	unsigned int needs; /* the HAS_ values that the collector was given */
	uint64_t text_start;
	ARRAY(const struct function *) functions;
	ARRAY(bool) failed; /* by function */
	struct map sites;
	struct arguments arguments;
	char texts[FETCH_ARGS][PATH_SIZE + sizeof(".../")]; /* of those */
	union readings_buffer readings;
	struct backtrace *backtrace;
	char flags[256][FLAGS_SIZE];
	struct event event;
	struct cgroups *cgroups; /* to be set if the collector labels its batches */
};

void decoder_init(struct decoder *decoder, struct namer *namer, struct event_sink *out,
		  unsigned int needs, uint64_t text_start);
void decoder_deinit(struct decoder *decoder);

/* For when other code has come to lie at some addresses. */
static inline void decoder_forget_sites(struct decoder *decoder)
{
	map_deinit(&decoder->sites, NULL);
}

/*
 * Sends the events of `batch` from record `at` on: the first in any case, and the others while they
 * are no later than `until`. Returns where it stopped.
 */
uint32_t decoder_run(struct decoder *decoder, struct slot_history *slot, const struct batch *batch,
		     uint32_t at, uint64_t until);
