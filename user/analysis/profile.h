/* Counts and times by function. */
#pragma once

#include "analysis/coverage.h"
#include "analysis/quantiles.h"

/* A function's calls, or its inline frames. Incomplete ones count only in `incomplete`. */
struct profile_row {
	const struct function *function;
	const struct group *group; /* NULL unless the profile is split */
	enum frame_kind kind;
	uint32_t open; /* its frames that are open now, on all stacks */
	uint64_t count;
	uint64_t incomplete;
	uint64_t errors;
	uint64_t total; /* recursion counts once */
	uint64_t self;
	struct quantiles durations;
};

enum profile_order { BY_TOTAL, BY_SELF, BY_AVERAGE, BY_MAX, BY_COUNT, BY_NAME };

struct profile_frame {
	struct profile_row *row;
	struct beneath beneath;
	uint64_t counted; /* the part of it that inner calls have already put in the row's total */
	struct map *counted_by_row; /* the same for every row, while the frame has no name */
};

struct profile_stack {
	ARRAY(struct profile_frame) frames;
	size_t unnamed; /* how many of them have `counted_by_row` */
};

/* All zeroes, but for `grouping`, is an empty one. */
struct profile {
	struct grouping grouping;
	ARRAY(struct profile_row *) rows;
	struct coverage coverage;
	ARRAY(struct profile_row *) by_key;
	struct map by_group; /* replaces `by_key` in a profile that is split */
	ARRAY(struct profile_stack) tracks;
};

void profile_put(struct profile *self, const struct step *step);
void profile_sort(struct profile *self, enum profile_order order);
void profile_deinit(struct profile *self);
