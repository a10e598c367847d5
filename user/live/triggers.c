/* Tells a flight recorder when to write a snapshot. */
#include "live/triggers.h"

#include "base/file.h"
#include "kernel/link_holder.h"
#include "kernel/trials.h"

#define MOST_TRIGGERS 100

static volatile sig_atomic_t signalled;

static void on_signal(int number)
{
	signalled = true;
}

int triggers_init(struct triggers *self, struct kernel *kernel, const struct patterns *functions,
		  struct dwarf *dwarf)
{
	const struct function_filters filters = { .traced = *functions };

	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_RESTART },
		  NULL);
	self->limit.per_minute = SNAPSHOTS_PER_MINUTE;
	if (!functions->count)
		return 0;

	/* One skipped copy can cost no snapshot, as another call is then making one. */
	int error = selection_init(&self->selection, kernel, &filters, ATTACH_AUTO, 0, dwarf) ?:
			    plan_init(&self->plan, &self->selection,
				      &(struct plan_options){ .copies = 1 }, 0);

	if (!error && self->plan.points.count > MOST_TRIGGERS)
		return fail(E2BIG, "--snapshot-on names %zu functions, and takes at most %d",
			    self->plan.points.count, MOST_TRIGGERS);
	return error;
}

static int attach(const struct collector *collector, const struct probe_point *point)
{
	const char *module = point->symbol->module;
	bool kprobe = point->link == LINK_KPROBE;
	enum program_role role = kprobe ? PROGRAM_KPROBE_TRIGGER : PROGRAM_TRIGGER;
	struct program_target target =
		trials_target(collector->plan->kernel, kprobe ? LINK_KPROBE : LINK_FENTRY, role);
	autoclose int module_btf = module && !kprobe ? program_open_module_btf(module) : -1;

	target.btf_id = kprobe ? 0 : point->btf_id;
	target.module_btf = MAX(module_btf, 0);

	autoclose int program = program_load(&collector->templates, role, &target);

	return program < 0 ? program :
			     program_link(program, role,
					  &(struct link_targets){ false, 1, &(uint64_t){ 0 },
								  &point->btf_id,
								  &point->symbol->address });
}

static void detach(struct triggers *self)
{
	if (self->links.count && kernel_ftrace_is_switched_off(self->plan.kernel))
		link_holder_start(self->links.at, self->links.count);
	while (self->links.count)
		close(self->links.at[--self->links.count]);
}

int triggers_attach(struct triggers *self, const struct collector *collector)
{
	detach(self);
	self->state = collector->state;
	array_each(point, &self->plan.points) {
		int link = attach(collector, point);

		if (link < 0)
			return fail_errno(link, "cannot attach to '%s' for --snapshot-on",
					  point->symbol->name);
		*array_add(&self->links) = link;
	}
	return 0;
}

void triggers_deinit(struct triggers *self)
{
	uint64_t calls = self->state ? self->state->triggers : 0;

	if (calls > self->taken)
		notice("%" PRIu64
		       " calls of --snapshot-on's functions made no snapshot of their own; "
		       "the limit is one a second, and %d a minute",
		       calls - self->taken, SNAPSHOTS_PER_MINUTE);
	detach(self);
	free(self->links.at);
	rate_limit_deinit(&self->limit);
	plan_deinit(&self->plan);
	selection_deinit(&self->selection);
}

bool triggers_poll(struct triggers *self, uint64_t *until)
{
	uint64_t called = self->state ? load_acquire(&self->state->triggered_at) : 0;

	if (called && called + AFTER_TRIGGER <= *until) {
		self->state->triggered_at = 0;
		if ((!self->last || called >= self->last + NS_PER_SECOND) &&
		    rate_limit_take(&self->limit, 0, false, called)) {
			self->last = called;
			self->taken++;
			*until = called + AFTER_TRIGGER;
			return true;
		}
	}
	if (!signalled)
		return false;
	signalled = false;
	return true;
}
