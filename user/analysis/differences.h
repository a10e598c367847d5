/* What differs between the two sides of a tree of paths. */
#pragma once

#include "analysis/comparison.h"

enum difference_kind {
	ONLY_IN_A,
	ONLY_IN_B,
	CHANGED_COUNT,
	CHANGED_TIME,
	/* A trace's losses could explain these. */
	UNCERTAIN_COUNT,
	UNCERTAIN_TIME,
	DIFFERENCE_KINDS
};

struct differences {
	/* Largest first. Of a subtree that only one side has, just its top is listed. */
	ARRAY(const struct path_pair *) paths[DIFFERENCE_KINDS];
	uint64_t calls[SIDES];
	uint64_t common; /* calls that both sides have under the same path */
	uint64_t lacking[SIDES], allowed[SIDES]; /* see shortfall.h */
	struct totals totals[SIDES];
};

void differences_find(struct differences *differences, struct comparison *comparison);
void differences_deinit(struct differences *differences);

static inline bool calls_differ(const struct differences *differences)
{
	return differences->lacking[0] > differences->allowed[0] ||
	       differences->lacking[1] > differences->allowed[1];
}
