/* Makes the plan of a live trace, and makes it again as trials and new modules require. */
#pragma once

#include "collect/verdicts.h"
#include "model/histogram.h"

/* The caller sets all members, and owns what they point to. */
struct planning {
	struct selection *selection;
	struct plan *plan;
	struct live_names *names;
	const struct plan_options *options;
	const struct function_filters *functions;
	const struct histogram *histogram; /* may be NULL */
	struct verdicts *verdicts;
};

/* All of these log. */

/* Replaces the plan by one for the selection as it is now. Attaches nothing. */
int planning_make(const struct planning *planning);

/* Tries each kind of link that the plan has, and plans again until all of them work. */
int planning_try(const struct planning *planning);

/* Extends the plan by the modules that have been loaded since, and adds their names to `added`. */
int planning_add_modules(const struct planning *planning, struct strings *added);

/* Says what the user should know of the plan before it is attached. */
void planning_announce(const struct planning *planning);
