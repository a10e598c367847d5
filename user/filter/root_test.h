/* The one statement of which root calls --slower-than and --errors keep. */
#pragma once

#include "model/step.h"
#include "model/view.h"

/*
 * `close` ends a root that began at `start`. An unfinished root has no result, and has taken at
 * least as long as it has been open. One whose entry or exit was lost counts as taking no time.
 */
static inline bool root_test_passes(const struct root_test *test, const struct step *close,
				    uint64_t start)
{
	uint64_t open_for = close->gap == GAP_UNFINISHED ? time_between(start, close->at.time) : 0;
	int error = close->error;

	return (close->timed ? close->duration : open_for) >= test->slower_than &&
	       (!test->error || (error && (test->error == ANY_ERROR || test->error == error)));
}
