/* Finds, in a function's machine code, the tests that can have made one call of it fail. */
#pragma once

#include "plan/selection.h"

/* A call that the function was seen to make. */
struct seen_call {
	uint64_t return_address;
	bool has_result; /* and that is 0, 1 or an errno */
	int32_t result;
};

struct failing_call {
	const struct symbol *function;
	int error;
	ARRAY(struct seen_call) calls; /* all its traced ones, in order */
};

struct failing_tests {
	ARRAY(uint64_t) tests; /* the addresses of instructions */
	ARRAY(uint64_t) constants; /* of those that name the errno */
	ARRAY(uint64_t) doubtful; /* those of `tests` whose line may not be the statement's */
	bool complete; /* the call's error was decided at one of `tests`, and nowhere else */
};

/*
 * `known` keeps what was found, and all zeroes is empty. Keep it from run to run: once a function
 * has kprobes on its branches, its code cannot be read any more.
 */
const struct failing_tests *failing_tests_find(struct map *known, const struct selection *selection,
					       const struct failing_call *call);
void failing_tests_forget(struct map *known);
