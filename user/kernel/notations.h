/* Decides how --pretty writes each parameter and result. */
#pragma once

#include "kernel/kernel.h"

/* Set the first two, and zero the rest. */
struct notations {
	const struct kernel *kernel;
	struct code *code;
	const struct enumeration *gfp_flags; /* once they have been read */
};

/* Sets the notations in a function's prototype, and in that of its system call. */
void notations_choose(struct notations *notations, const struct function *function);
