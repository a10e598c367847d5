/* Turns the failures of a trace into an answer, with the lines that refused them. */
#pragma once

#include "analysis/failures.h"
#include "output/answer.h"
#include "pipeline/pipeline.h"

/* What another run would have to trace to say more. Set the first two, and zero the rest. */
struct follow_up {
	const struct address_list *probed; /* in this run */
	struct map *known; /* for failing_tests_find() */
	struct address_list branches;
	struct strings origins; /* the functions of those */
	char *root, *deepest; /* of the first cause, if its error may have begun further down */
};

void follow_up_deinit(struct follow_up *follow_up);

/* Call it at STEP_END. It adds to `answer`. */
void explain_failures(struct pipeline *pipeline, const struct failures *failures,
		      struct answer *answer, struct follow_up *follow_up);
