/*
 * Finds the call in which a root's error began, as the root's steps go by.
 *
 * The error is followed down from the root, each time into the last call that returned the same
 * one. A failure beneath a call that succeeded, or followed by another like it, was handled.
 */
#pragma once

#include "model/step.h"

struct origin {
	uint64_t serial; /* of the call's closing step */
	uint16_t error;
	enum origin_mark certainty;
};

/* All zeroes is the start, and the state after a root has closed. */
struct origin_finder {
	ARRAY(struct open_call {
		size_t first_candidate;
		uint64_t losses; /* the count of gaps when it opened */
		uint8_t context;
		bool has_gap;
	}) calls;
	/* For each open call and errno: where it began, should that call return it. */
	ARRAY(struct origin) candidates;
};

void origin_finder_deinit(struct origin_finder *finder);

/*
 * Takes the next step of a root, which the caller knows by `serial`. `losses` counts the gaps in
 * the whole trace so far. For the close of a call, returns where its error began.
 */
struct origin origin_finder_put(struct origin_finder *finder, const struct step *step,
				uint64_t serial, uint64_t losses);

/* Whether that step may yet turn out to be the origin. */
bool origin_finder_needs(const struct origin_finder *finder, uint64_t serial);
