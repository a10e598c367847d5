/* Makes the plan of a live trace, and makes it again as trials and new modules require. */
#include "live/planning.h"

#include "collect/histogram.h"
#include "plan/plan_trials.h"

#define NAMES_SHOWN 3

/* Tells the programs what to fetch for the functions from number `first` on. */
static int set_cookies(const struct planning *self, size_t first)
{
	struct live_names *names = self->names;

	names->completeness = COMPLETENESS_UNKNOWN;

	int error = verdicts_add(self->verdicts, names, self->plan, first);

	if (error || self->histogram)
		return error ?:
			       kernel_histogram_prepare(self->plan, &self->functions->traced,
							self->histogram);
	for (size_t i = first; i < self->plan->points.count && names->needs & HAS_ARGS; i++) {
		struct probe_point *point = &self->plan->points.at[i];

		point->fetch = fetch_mask(live_names_function(names, point)->prototype);
	}
	return 0;
}

int planning_make(const struct planning *self)
{
	plan_deinit(self->plan);
	return plan_init(self->plan, self->selection, self->options, self->names->needs) ?:
		       set_cookies(self, 0);
}

int planning_try(const struct planning *self)
{
	struct live_names *names = self->names;
	int verdict;

	while ((verdict = plan_try(self->plan, names->kernel, self->options->attach,
				   names->needs)) > 0) {
		int error = planning_make(self);

		if (error)
			return error;
	}
	names->sites = !verdict && plan_finds_sites(self->plan, names->needs);
	return verdict;
}

int planning_add_modules(const struct planning *self, struct strings *added)
{
	struct kernel *kernel = self->names->kernel;
	size_t symbols = kernel->kallsyms.symbols.count, points = self->plan->points.count;
	int error = kernel_add_modules(kernel, added);

	if (error || !added->count)
		return error;
	selection_extend(self->selection, self->functions, symbols);
	plan_extend(self->plan, self->selection, symbols);
	return set_cookies(self, points);
}

void planning_announce(const struct planning *self)
{
	cleanup(strings_deinit) struct strings patched = {};

	array_each(module, &self->selection->awaited)
		notice("the module '%s' is not loaded; it will be traced once it is", *module);
	array_each(point, &self->plan->points) {
		if (point->symbol->live_patched)
			strings_add(&patched, point->symbol->name);
	}
	if (!patched.count)
		return;

	autofree char *names = strings_join(&patched, NAMES_SHOWN, patched.count, " and ");

	notice("a live patch has replaced %s: the code that runs, and that makes the calls "
	       "beneath, is in the patch's module",
	       names);
}
