/* Attaches to the modules that are loaded while a trace runs. */
#include "live/new_modules.h"

#define MODULES_SHOWN 3

static void drain_meanwhile(void *context)
{
	struct new_modules *self = context;

	drain_round(self->drain, kernel_now(self->collector->plan->kernel));
}

static int attach(struct new_modules *self, bool held)
{
	const struct plan *plan = self->planning->plan;
	struct attachment *attachment = &self->collector->attachment;
	cleanup(strings_deinit) struct strings added = {};
	size_t before = plan->points.count;
	uint64_t began = clock_now();
	int error = planning_add_modules(self->planning, &added);
	size_t gained = plan->points.count - before;

	if (added.count)
		decoder_forget_sites(self->decoder);
	if (error || !gained)
		return error;
	attachment->meanwhile = drain_meanwhile;
	attachment->context = self;
	error = self->stats ? stats_table_add_functions(self->stats, self->planning->names) : 0;
	error = error ?: verdicts_upload(self->planning->verdicts, &self->collector->verdict_maps);
	error = error ?: attachment_add(attachment) ?: guard_watch_programs(self->guard);
	if (error)
		return error == -EINTR ? 0 : error;

	autofree char *names = strings_join(&added, MODULES_SHOWN, added.count, " and ");
	autofree char *gap = must_format("that took %" PRIu64 " ms, and earlier calls are missing",
					 howmany(clock_now() - began, NS_PER_MS));

	notice("now tracing %zu function%s of the new module %s; %s", gained,
	       gained == 1 ? "" : "s", names,
	       held ? "its loader was stopped meanwhile, after the module's init function" : gap);
	return 0;
}

int new_modules_follow(struct new_modules *self)
{
	const struct plan *plan = self->planning->plan;
	/* In this order, so that the module of a stopped loader is among those that we find. */
	pid_t loader = loader_held(self->hold);
	uint64_t loads = load_acquire(&self->collector->state->module_loads);

	/* One may have come after the symbols were read, and before the programs could tell. */
	if (plan->later_link == LINK_KINDS || (self->has_looked && loads == self->loads && !loader))
		return 0;

	int error = attach(self, loader);

	self->has_looked = !plan->kernel->modules.any_loading;
	self->loads = loads;
	loader_release(self->hold, loader);
	return error;
}
