/* Carries out an attach plan. */
#include "collect/attach.h"

#include "base/file.h"
#include "kernel/link_holder.h"
#include "kernel/trials.h"

/* The functions that one link, or one set of links, is to cover, by their index in the plan. */
struct span {
	const uint32_t *functions;
	uint32_t count;
};

static const struct probe_point *point_at(const struct attachment *self, uint32_t function)
{
	return &self->plan->points.at[function];
}

static enum session_role session_role_of(const struct attachment *self, uint32_t function)
{
	return point_at(self, function)->roles & ROLE_ROOT ? SESSION_ROOTS : SESSION_OTHERS;
}

static bool runs_softirqs(const char *name)
{
	return strcmp(name, "handle_softirqs") == 0 || strcmp(name, "__do_softirq") == 0;
}

_Static_assert(!((ROLE_ROOT | ROLE_HIDDEN) &
		 (TAG_COPY_MASK | TAG_EXIT_UNSURE | TAG_KPROBE | TAG_RUNS_SOFTIRQS)),
	       "a tag has both");

static uint64_t cookie_of(const struct attachment *self, uint32_t function, uint32_t copy)
{
	const struct probe_point *point = point_at(self, function);

	return (uint64_t)point->fetch << 32 | function << TAG_FUNCTION_SHIFT | copy |
	       (point->roles & (ROLE_ROOT | ROLE_HIDDEN)) |
	       (runs_softirqs(point->symbol->name) ? TAG_RUNS_SOFTIRQS : 0) |
	       (point->judged ? TAG_JUDGED : 0) | (point->link == LINK_KPROBE ? TAG_KPROBE : 0);
}

static int checkpoint(const struct attachment *self)
{
	progress("attached %zu of %zu functions", self->done, self->plan->points.count);
	if (self->meanwhile)
		self->meanwhile(self->context);
	return *self->cancelled ? -EINTR : 0;
}

/* The link has `entries`, and repeats its last function to fill them. */
static int make_link(const struct attachment *self, struct span span, uint32_t entries, int program,
		     enum program_role role, uint32_t copy)
{
	autofree uint32_t *ids = must_alloc(entries, sizeof(*ids));
	autofree uint64_t *addresses = must_alloc(entries, sizeof(*addresses));
	autofree uint64_t *cookies = must_alloc(entries, sizeof(*cookies));
	bool multi = point_at(self, span.functions[0])->link == LINK_FENTRY_MULTI;

	for (uint32_t i = 0; i < entries; i++) {
		uint32_t function = span.functions[MIN(i, span.count - 1)];

		ids[i] = point_at(self, function)->btf_id;
		addresses[i] = point_at(self, function)->symbol->address;
		cookies[i] = cookie_of(self, function, copy);
	}
	return program < 0	? program :
	       checkpoint(self) ?:
				  program_link(program, role,
					       &(struct link_targets){ multi, entries, cookies, ids,
								       addresses });
}

/* A trampoline runs the newest link first, so the copies go on in falling order. */
static int attach_copies(struct attachment *self, struct span span, bool exit, int module_btf,
			 int programs[MAX_COPIES])
{
	const struct probe_point *first = point_at(self, span.functions[0]);
	enum program_role role = exit ? PROGRAM_EXIT : PROGRAM_ENTRY;
	struct program_target target = trials_target(self->plan->kernel, first->link, role);

	target.btf_id = target.multi ? 0 : first->btf_id;
	target.module_btf = module_btf;
	for (uint32_t copy = exit ? self->plan->copies : self->plan->entry_copies; copy--;) {
		target.tag = target.multi ? 0 : cookie_of(self, span.functions[0], copy);
		target.program_id =
			self->plan->copies > 1 ? PROGRAM_ID(self->sets.count, exit, copy) : 0;
		programs[copy] = program_load(self->templates, role, &target);

		int link = make_link(self, span, span.count, programs[copy], role, copy);

		if (link < 0)
			return link;
		*array_add(&self->links) = link;
	}
	return 0;
}

static void close_programs(const struct program_set *set)
{
	for (int copy = 0; copy < MAX_COPIES; copy++) {
		close_indirect(&set->entry[copy]);
		close_indirect(&set->exit[copy]);
	}
}

static int note_guards(struct attachment *self, struct span span, const struct program_set *set)
{
	struct exit_guards guards = {};

	for (uint32_t copy = 0; copy < self->plan->copies; copy++) {
		struct program_counters counters;
		int error = probes_find_counters(&self->plan->kernel->probes, set->exit[copy],
						 &counters);

		if (error)
			return error;
		guards.copy[copy] = counters.guard;
	}
	for (uint32_t i = 0; i < span.count; i++) {
		int error = bpf_map_update_elem(self->guards, &span.functions[i], &guards, BPF_ANY);

		if (error)
			return error;
	}
	return 0;
}

static int attach_fentry(struct attachment *self, struct span span)
{
	const char *module = point_at(self, span.functions[0])->symbol->module;
	autoclose int module_btf = module ? program_open_module_btf(module) : -1;
	size_t links = self->links.count;
	struct program_set set;

	if (module && module_btf < 0)
		return module_btf;
	memset(&set, -1, sizeof(set));
	set.has_root = false;
	for (uint32_t i = 0; i < span.count; i++)
		set.has_root |= point_at(self, span.functions[i])->roles & ROLE_ROOT;

	/* Exits first: trampoline_frame() is right only once there is an exit program. */
	int error = attach_copies(self, span, true, MAX(module_btf, 0), set.exit) ?:
			    attach_copies(self, span, false, MAX(module_btf, 0), set.entry);

	if (error) {
		while (self->links.count > links)
			close(self->links.at[--self->links.count]);
		close_programs(&set);
		return error;
	}
	*array_add(&self->sets) = set;
	return self->guards >= 0 ? note_guards(self, span, &set) : 0;
}

static int reject_collector(int error)
{
	notice_errno(error, "the kernel rejects the collector (-v says why)");
	return -ECANCELED;
}

static int link_kprobes(struct attachment *self, struct span span, int *program,
			enum program_role role)
{
	const struct kernel *kernel = self->plan->kernel;
	const struct program_target target = trials_target(kernel, LINK_KPROBE, role);

	if (*program < 0)
		*program = program_load(self->templates, role, &target);
	if (*program < 0 && *program != -EMFILE)
		return reject_collector(*program);
	return make_link(self, span,
			 role == PROGRAM_KPROBE_ENTRY ? span.count :
							plan_kprobe_entries(kernel, span.count),
			 *program, role, 0);
}

static int attach_kprobes(struct attachment *self, struct span span)
{
	enum session_role role = session_role_of(self, span.functions[0]);

	if (kernel_has(self->plan->kernel, FEATURE_KPROBE_SESSIONS)) {
		int link = link_kprobes(self, span, &self->sessions[role], PROGRAM_SESSION);

		if (link >= 0)
			*array_add(&self->kprobe_links) = (struct kprobe_link){ link, role };
		return MIN(link, 0);
	}

	/*
	 * ftrace runs the newest link first, so entries see the return address before it is hooked.
	 * A return that finds no room in the pool shows as a call with no exit.
	 */
	int returns = link_kprobes(self, span, &self->returns, PROGRAM_KPROBE_EXIT);
	int entries = returns < 0 ?
			      returns :
			      link_kprobes(self, span, &self->sessions[role], PROGRAM_KPROBE_ENTRY);

	if (entries < 0) {
		close_indirect(&returns);
		return entries;
	}
	*array_add(&self->links) = returns;
	*array_add(&self->links) = entries;
	return 0;
}

/* A load fails alike for the program and for its function. The trial's function tells which. */
static int check_verifier(struct attachment *self)
{
	const struct kernel *kernel = self->plan->kernel;
	struct program_target target = trials_target(kernel, LINK_FENTRY, PROGRAM_ENTRY);

	target.btf_id = kallsyms_find(&kernel->kallsyms, TRIAL_FUNCTION)->btf_id;
	for (enum program_role role = PROGRAM_ENTRY; role <= PROGRAM_EXIT && !self->verified;
	     role++) {
		autoclose int program = program_load(self->templates, role, &target);

		if (program < 0)
			return reject_collector(program);
	}
	self->verified = true;
	return 0;
}

/* Whether an error is about the function, rather than about this process or machine. */
static bool is_refusal(int error)
{
	return error == -EINVAL || error == -ENOENT || error == -EBUSY || error == -E2BIG ||
	       error == -EOPNOTSUPP || error == -KERNEL_ENOTSUPP;
}

static int explain(const struct probe_point *point, int error)
{
	const char *name = point->symbol->name;

	if (error == -EINTR || error == -ECANCELED)
		return error;
	if (error == -EMFILE)
		return fail(EMFILE, "out of file descriptors while attaching; raise the hard limit "
				    "(ulimit -Hn), or trace fewer functions");
	if (error == -EPERM && point->symbol->module && point->link != LINK_KPROBE)
		return fail(EPERM,
			    "cannot trace '%s': fentry on a module needs CAP_SYS_ADMIN; grant it, "
			    "or use --attach kprobe.multi",
			    name);
	if (error == -EBUSY || error == -E2BIG)
		return fail(EBUSY,
			    "cannot trace '%s': other tracers or a live patch occupy it; stop "
			    "them, or use fewer --copies",
			    name);
	if (is_refusal(error))
		return fail(EINVAL,
			    "cannot trace '%s': this kernel refuses %s on it, probably for its "
			    "signature (-v says why); trace its callers instead",
			    name, link_name(point->link));
	return fail_errno(error, "cannot attach to '%s'", name);
}

/* The kernel refuses a whole link for one function, and does not say which. So we bisect. */
static int attach_span(struct attachment *self, struct span span)
{
	const struct probe_point *first = point_at(self, span.functions[0]);
	int error =
		first->link == LINK_KPROBE ? attach_kprobes(self, span) : attach_fentry(self, span);

	if (first->link != LINK_KPROBE && (is_refusal(error) || error == -EACCES))
		error = check_verifier(self) ?: error;
	if (is_refusal(error) && span.count > 1) {
		uint32_t half = span.count / 2;

		return attach_span(self, (struct span){ span.functions, half }) ?:
			       attach_span(self, (struct span){ span.functions + half,
								span.count - half });
	}
	self->done += span.count;
	if (!is_refusal(error) || (first->roles & ROLE_NAMED) ||
	    ++self->refused == self->plan->points.count)
		return error ? explain(first, error) : 0;
	notice("leaving out %s: this kernel refuses %s on it", first->symbol->name,
	       link_name(first->link));
	return 0;
}

/* Neighbouring functions tend to be hot together, so each group takes every nth. */
static int attach_groups(struct attachment *self, struct span span)
{
	uint32_t groups = MIN(span.count, MULTI_GROUPS);
	autofree uint32_t *dealt = must_alloc(span.count, sizeof(*dealt));
	int error = 0;

	for (uint32_t group = 0; group < groups && !error; group++) {
		uint32_t count = 0;

		for (uint32_t i = group; i < span.count; i += groups)
			dealt[count++] = span.functions[i];
		error = attach_span(self, (struct span){ dealt, count });
	}
	return error;
}

/* `role` counts only among kprobes. */
static int attach_kind(struct attachment *self, uint32_t first, enum link_kind link,
		       enum session_role role)
{
	autofree uint32_t *functions = must_alloc(self->plan->linked[link], sizeof(*functions));
	uint32_t count = 0, most = link == LINK_FENTRY ? 1 :
				   link == LINK_KPROBE ? KPROBES_PER_LINK :
							 UINT32_MAX;
	int error = 0;

	for (uint32_t i = first; i < self->plan->points.count; i++) {
		if (point_at(self, i)->link == link &&
		    (link != LINK_KPROBE || session_role_of(self, i) == role))
			functions[count++] = i;
	}
	for (uint32_t start = 0, end = 0; start < count && !error; start = end) {
		const char *module = point_at(self, functions[start])->symbol->module;

		/* A multi link's program is loaded for one BTF object. */
		while (end < count && end - start < most &&
		       (link == LINK_KPROBE ||
			point_at(self, functions[end])->symbol->module == module))
			end++;

		struct span span = { functions + start, end - start };

		error = link == LINK_FENTRY_MULTI ? attach_groups(self, span) :
						    attach_span(self, span);
	}
	return error;
}

void attachment_init(struct attachment *self, const struct plan *plan,
		     const struct program_templates *templates, int guards,
		     const volatile sig_atomic_t *cancelled)
{
	*self = (struct attachment){ plan,	    templates,
				     cancelled,	    .sessions = { -1, -1 },
				     .returns = -1, .guards = guards };
}

int attachment_add(struct attachment *self)
{
	uint32_t first = self->done;
	int error = 0;

	for (int link = 0; link < LINK_KINDS && !error; link++)
		error = attach_kind(self, first, link, SESSION_OTHERS);
	error = error ?: attach_kind(self, first, LINK_KPROBE, SESSION_ROOTS);
	self->done = self->plan->points.count;
	progress_end();
	return error ?: *self->cancelled ? -EINTR : 0;
}

void attachment_deinit(struct attachment *self)
{
	if (!self->plan)
		return;
	/*
	 * A work item frees each program, and waits for vmap_purge_lock. That lock's holder may
	 * wait for a work item of its own, so hundreds at once can fill the system workqueue for
	 * good. Closed first, the programs go one at a time, each with its link.
	 */
	array_each(set, &self->sets)
		close_programs(set);
	array_each(link, &self->kprobe_links)
		*array_add(&self->links) = link->link;
	for (bool held = false; self->links.count;) {
		if (!held && kernel_ftrace_is_switched_off(self->plan->kernel)) {
			link_holder_start(self->links.at, self->links.count);
			held = true;
		}
		progress("detaching: %zu links to go", self->links.count);
		close(self->links.at[--self->links.count]);
	}
	progress_end();
	for (int role = 0; role < SESSION_ROLES; role++)
		close_indirect(&self->sessions[role]);
	close_indirect(&self->returns);
	free(self->links.at);
	free(self->kprobe_links.at);
	free(self->sets.at);
	*self = (struct attachment){};
}
