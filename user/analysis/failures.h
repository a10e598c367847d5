/* Sorts the calls that failed by their cause, and puts the likeliest to matter first. */
#pragma once

#include "analysis/root_tree.h"

#define BRANCH_TERM "$branch"
#define MAX_FAILURES 1000

/* Calls that failed alike. */
struct failure {
	struct root_tree tree; /* of the one that is likeliest to matter */
	const struct function *root;
	uint32_t failed; /* the frame that returned the error: the root, or a netlink handler */
	int error;
	uint64_t count;
	uint32_t weight; /* 0 for what programs do on purpose */
	uint64_t time;
};

/* Set the first three, and zero the rest. */
struct failures {
	int wanted; /* an errno, or ANY_ERROR */
	char *const *words; /* of the command; may be NULL */
	struct value_style style;

	struct tree_builder builder;
	ARRAY(struct failure *) all;
	struct map by_cause;
	struct map successes; /* of each root function, the latest few */
	uint64_t others; /* past MAX_FAILURES kinds */
};

/* At STEP_END, it sorts `all`. */
void failures_put(struct failures *failures, const struct step *step);
void failures_deinit(struct failures *failures);

/* The value of BRANCH_TERM as a frame returned, or 0. */
uint64_t failure_branch(const struct tree_frame *frame);

/* Where a failure and the most similar call that succeeded go different ways. */
struct parting {
	const struct tree_frame *within; /* NULL if no such call is known */
	const struct tree_frame *failing,
		*succeeding; /* the next callee of each, or NULL for none */
};

struct parting failures_find_parting(const struct failures *failures,
				     const struct failure *failure);
