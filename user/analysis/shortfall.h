/* Which of the calls that one side lacks may only be missing from its trace. */
#pragma once

#include "analysis/comparison.h"

/*
 * Sets each path's `lacking`: how many fewer calls a side has there than the other. Under
 * `comparison->allows_for_loss`, it leaves out those that may stand elsewhere in that side's trace,
 * or belong to a call whose start that side missed.
 */
void shortfall_find(struct comparison *comparison);

/* How many more calls may be missing from a side, anywhere. UINT64_MAX if there is no bound. */
uint64_t shortfall_allowed(const struct comparison *comparison, int side);
