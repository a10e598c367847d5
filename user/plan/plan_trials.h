/* Tries the links of a plan before they are relied on, and says what a trace must do without. */
#pragma once

#include "plan/plan.h"

/*
 * Returns 0 if the plan will do, 1 if a trial has shown that another would be better, or a negative
 * errno if no right trace is possible. `needs` has HAS_ values. Logs.
 */
int plan_try(const struct plan *plan, struct kernel *kernel, enum attach_choice choice,
	     unsigned int needs);

/* Whether all links of a tried plan find call sites. Says so if they, or stacks, fall short. */
bool plan_finds_sites(const struct plan *plan, unsigned int needs);
