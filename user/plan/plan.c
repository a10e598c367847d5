/* Decides how each chosen function is attached, and what that costs the kernel. */
#include "plan/plan.h"

#include <sys/sysinfo.h>

#include "abi.h"
#include "plan/callees.h"
#include "plan/likely_callees.h"

/* Where each fentry link is a patch of the kernel's text, more than this go to kprobe.multi. */
#define FEW_FUNCTIONS 100
/* Without any batch attach, more than this would take many minutes. */
#define MOST_SINGLE_LINKS 2000
#define FALLBACK_FUNCTIONS 500
/* With copies. Each link and its program take a descriptor, and the usual hard limit is 4,096. */
#define FALLBACK_LINKS 1800
#define MOST_LATER_FUNCTIONS 32768

#define PREEMPTIBLE_COPIES 3
/* A pool of returns has room for this many calls in every task that can be inside one. */
#define POOLED_CALLS 4
#define POOL_PER_CALL 16384
#define POOL_QUEUES_BYTES (32 << 20)

/* Bytes of kernel memory. */
#define PROGRAM_BYTES 24576
#define TRAMPOLINE_BYTES 2048
#define MULTI_NODE_BYTES 256
#define KPROBE_BYTES 128
#define RETURN_INSTANCE_BYTES 64
#define SHADOW_STACK_BYTES 4096

_Static_assert(POOL_PER_CALL >= TASK_SLOTS, "sleepers must not empty the pool");

uint32_t plan_kprobe_entries(const struct kernel *kernel, uint32_t functions)
{
	uint32_t cpus = kernel->possible_cpus;
	uint32_t pool = MIN(MIN(functions, POOLED_CALLS) * POOL_PER_CALL,
			    POOL_QUEUES_BYTES / sizeof(void *) / cpus);

	/*
	 * A call needs an instance from the link's pool until it returns, also while it sleeps. The
	 * kernel makes two per CPU for each address in the link, so we repeat one to get more.
	 */
	return kernel_has(kernel, FEATURE_RETURN_POOL) ? MAX(functions, pool / (2 * cpus)) :
							 functions;
}

/* objpool gives every CPU a queue that could hold all the instances, rounded up to a power of 2. */
static uint64_t return_pool_memory(const struct kernel *kernel, uint32_t functions)
{
	uint64_t cpus = kernel->possible_cpus;
	uint64_t instances = 2 * cpus * plan_kprobe_entries(kernel, functions);
	uint64_t queue = UINT64_C(1) << (64 - __builtin_clzll(instances - 1));

	return RETURN_INSTANCE_BYTES * instances +
	       (kernel_has(kernel, FEATURE_POOL_QUEUES) ? sizeof(void *) * cpus * queue : 0);
}

static uint64_t return_pools_memory(const struct kernel *kernel, size_t functions)
{
	uint64_t bytes = 0;

	for (size_t done = 0; done < functions; done += KPROBES_PER_LINK)
		bytes += return_pool_memory(kernel, MIN(functions - done, KPROBES_PER_LINK));
	return bytes;
}

static uint64_t kprobe_memory(const struct plan *plan)
{
	size_t functions = plan->linked[LINK_KPROBE];
	uint64_t bytes = functions * KPROBE_BYTES;
	struct sysinfo system;

	if (functions && !kernel_has(plan->kernel, FEATURE_RETURN_POOL) && sysinfo(&system) == 0)
		return bytes + (uint64_t)system.procs * SHADOW_STACK_BYTES;
	/* Roots are on links of their own. */
	return bytes + return_pools_memory(plan->kernel, plan->kprobe_roots) +
	       return_pools_memory(plan->kernel, functions - plan->kprobe_roots);
}

static uint64_t estimate_memory(const struct plan *plan)
{
	uint64_t single = plan->linked[LINK_FENTRY], multi = plan->linked[LINK_FENTRY_MULTI];
	uint64_t programs = plan->copies + plan->entry_copies;

	return (single + MIN(multi, MULTI_GROUPS)) * programs * PROGRAM_BYTES +
	       (single + multi) * TRAMPOLINE_BYTES + multi * programs * MULTI_NODE_BYTES +
	       kprobe_memory(plan);
}

static bool is_live_patched(const struct kernel *kernel, struct symbol *symbol)
{
	return kallsyms_first_alias(&kernel->kallsyms, symbol)->live_patched;
}

static enum link_kind choose_link(const struct plan *plan, const struct probe_point *point,
				  enum attach_choice choice)
{
	const struct kernel *kernel = plan->kernel;
	bool multi = kernel_offers(kernel, LINK_FENTRY_MULTI);
	size_t count = plan->points.count;

	if (choice != ATTACH_AUTO)
		return choice == ATTACH_KPROBE ? LINK_KPROBE :
		       choice == ATTACH_FENTRY ? LINK_FENTRY :
						 LINK_FENTRY_MULTI;
	if (!point->fentry_reaches || plan->only_kprobes)
		return LINK_KPROBE;
	/* A trampoline on a patched function finds the patch where the call site should be. */
	if (kernel_offers(kernel, LINK_KPROBE) &&
	    (count > (multi ? WIDE_PLAN : FEW_FUNCTIONS) || is_live_patched(kernel, point->symbol)))
		return LINK_KPROBE;
	return multi ? LINK_FENTRY_MULTI : LINK_FENTRY;
}

static void add_point(struct plan *plan, const struct selection *selection, size_t index,
		      struct reach reach)
{
	*array_add(&plan->points) = (struct probe_point){
		.symbol = &selection->kernel->kallsyms.symbols.at[index],
		.btf = reach.btf,
		.btf_id = reach.btf_id,
		.roles = roles_in_effect(selection->roles[index], plan->rooted),
		.link = plan->later_link,
		.fentry_reaches = !reach.fentry_obstacle,
	};
}

static void count_links(struct plan *plan)
{
	memset(plan->linked, 0, sizeof(plan->linked));
	plan->kprobe_roots = 0;
	array_each(point, &plan->points) {
		plan->linked[point->link]++;
		plan->kprobe_roots += point->link == LINK_KPROBE && (point->roles & ROLE_ROOT);
	}
	plan->memory = estimate_memory(plan);
}

static void fill(struct plan *plan, const struct selection *selection)
{
	struct kernel *kernel = selection->kernel;

	plan->points.count = 0;
	for (size_t i = 0; i < kernel->kallsyms.symbols.count; i++) {
		if (roles_need_probe(selection->roles[i]))
			add_point(plan, selection, i,
				  likely_reach(kernel, selection->attach,
					       &kernel->kallsyms.symbols.at[i]));
	}
	array_each(point, &plan->points)
		point->link = choose_link(plan, point, selection->attach);
	count_links(plan);
}

static void add_callees(struct selection *selection, unsigned int most_levels)
{
	struct kallsyms *kallsyms = &selection->kernel->kallsyms;
	autofree uint8_t *levels = callees_find(selection, most_levels);

	array_each(symbol, &kallsyms->symbols) {
		if (levels[symbol - kallsyms->symbols.at] != NOT_A_CALLEE &&
		    !likely_reach(selection->kernel, selection->attach, symbol).obstacle)
			*selection_roles(selection, symbol) |= ROLE_TRACED;
	}
}

/* Keeps the named functions, and of the rest the likeliest that fit. */
static void keep_likeliest(struct plan *plan, struct selection *selection)
{
	autofree struct symbol_list likeliest = {};
	autofree struct map kept = {};
	uint32_t links_each = plan->linked[LINK_FENTRY] ? plan->copies + plan->entry_copies : 1;

	likely_callees(selection, MIN(FALLBACK_FUNCTIONS, FALLBACK_LINKS / links_each), &likeliest);
	array_each(symbol, &likeliest)
		map_put(&kept, (*symbol)->address, *symbol);
	for (size_t count = likeliest.count;;) {
		array_each(point, &plan->points) {
			if (!map_get(&kept, point->symbol->address) && !(point->roles & ROLE_NAMED))
				*selection_roles(selection, point->symbol) &= ~ROLE_TRACED;
		}
		fill(plan, selection);
		if (!count || plan->memory <= PLAN_MEMORY_LIMIT)
			return;
		for (size_t fewer = count * 3 / 4; count > fewer;)
			map_remove(&kept, likeliest.at[--count]->address);
	}
}

/* NULL if the kernel can take the plan. Free it. */
static char *objection(const struct plan *plan, enum attach_choice choice)
{
	if (choice == ATTACH_AUTO && plan->linked[LINK_FENTRY] > MOST_SINGLE_LINKS)
		return must_format("this kernel has no batch attach, and %zu functions are too "
				   "many to attach one by one",
				   plan->points.count);
	if (plan->points.count > MAX_FUNCTIONS)
		return must_format("a trace can have at most %u functions", MAX_FUNCTIONS);
	if (plan->memory > PLAN_MEMORY_LIMIT)
		return must_format("%zu functions would take %" PRIu64
				   " MB of kernel memory on %u possible "
				   "CPUs, and the limit is %" PRIu64 " MB",
				   plan->points.count, plan->memory >> 20,
				   plan->kernel->possible_cpus, PLAN_MEMORY_LIMIT >> 20);
	return NULL;
}

static int make_fit(struct plan *plan, struct selection *selection, bool may_narrow)
{
	autofree char *why = objection(plan, selection->attach);

	if (!why)
		return 0;
	if (!may_narrow)
		return fail(E2BIG, "%s; choose fewer with %s", why,
			    selection->rooted ? "a smaller --callees" :
						"-T GLOB, or name a root with -G");

	plan->follows_callees = true;
	selection->takes_all = false;

	keep_likeliest(plan, selection);

	autofree char *still = objection(plan, selection->attach);

	if (still)
		return fail(E2BIG, "%s; choose fewer roots with -G", still);
	notice("%s. Tracing only the %zu that are likeliest to run beneath a root, by direct and "
	       "indirect calls; add any that are missing with --callees N and -T",
	       why, plan->points.count);
	return 0;
}

/* A failed trial takes a kind of link away after the functions were chosen. */
static int drop_unreachable(struct selection *selection)
{
	struct kernel *kernel = selection->kernel;
	const struct symbol *example = NULL;
	size_t count = 0;

	array_each(symbol, &kernel->kallsyms.symbols) {
		uint8_t *roles = &selection->roles[symbol - kernel->kallsyms.symbols.at];
		const char *obstacle =
			roles_need_probe(*roles) ?
				likely_reach(kernel, selection->attach, symbol).obstacle :
				NULL;

		if (obstacle && (*roles & ROLE_NAMED))
			return fail(ENOTSUP, "cannot trace '%s': %s; trace its callers instead",
				    symbol->name, obstacle);
		if (obstacle) {
			*roles |= ROLE_NEVER;
			example = symbol;
			count++;
		}
	}
	if (count)
		notice("leaving out %zu functions that no other link reaches, such as %s", count,
		       example->name);
	return 0;
}

/* Takes the trampoline from each function whose code disagrees with its prototype. */
static int confirm_prototypes(struct plan *plan, struct selection *selection)
{
	bool any_root = selection->awaited.count;

	array_each(point, &plan->points) {
		const char *obstacle =
			point->link == LINK_KPROBE ?
				NULL :
				function_reach(selection->kernel, selection->attach, point->symbol)
					.obstacle;

		if (obstacle) {
			notice("leaving out %s: %s", point->symbol->name, obstacle);
			*selection_roles(selection, point->symbol) |= ROLE_NEVER;
		}
		any_root |= !obstacle && (point->roles & ROLE_ROOT);
	}
	if (plan->linked[LINK_KPROBE] < plan->points.count)
		fill(plan, selection);
	return any_root ? 0 : fail(EINVAL, "nothing is left to trace; trace the callers instead");
}

static int check_choice(const struct kernel *kernel, enum attach_choice choice)
{
	if (choice == ATTACH_FENTRY_MULTI_ONLY && !kernel_offers(kernel, LINK_FENTRY_MULTI))
		return fail(ENOTSUP, "this kernel has no fentry multi links; leave out --attach");
	if (choice == ATTACH_KPROBE && !kernel_offers(kernel, LINK_KPROBE))
		return fail(ENOTSUP, "this kernel has no kprobe.multi, which needs CONFIG_FPROBE; "
				     "leave out --attach");
	return 0;
}

static bool any_trial_failed(const struct kernel *kernel)
{
	bool failed = false;

	for (int link = 0; link < LINK_KINDS; link++)
		failed |= kernel->features.trials[link].failure[0];
	return failed;
}

/* By frame pointers, the kernel's unwinder misses the caller of a function with a trampoline. */
static bool trampolines_hide_callers(const struct kernel *kernel)
{
	const struct trial *trials = kernel->features.trials;

	return (trials[LINK_FENTRY].finds_sites && !trials[LINK_FENTRY].unwinds) ||
	       (trials[LINK_FENTRY_MULTI].finds_sites && !trials[LINK_FENTRY_MULTI].unwinds);
}

/* The programs are loaded before any later module is, so its kind of link is chosen now. */
static enum link_kind choose_later_link(const struct plan *plan, const struct selection *selection)
{
	const struct kernel *kernel = plan->kernel;

	if (!selection->open_ended)
		return LINK_KINDS;
	if (plan->linked[LINK_KPROBE] || selection->attach == ATTACH_KPROBE ||
	    (selection->awaited.count && selection->attach == ATTACH_AUTO &&
	     kernel_offers(kernel, LINK_KPROBE)))
		return LINK_KPROBE;
	return selection->attach != ATTACH_FENTRY && kernel_offers(kernel, LINK_FENTRY_MULTI) ?
		       LINK_FENTRY_MULTI :
		       LINK_FENTRY;
}

int plan_init(struct plan *plan, struct selection *selection, const struct plan_options *options,
	      unsigned int needs)
{
	const struct kernel *kernel = selection->kernel;
	int error = check_choice(kernel, selection->attach);

	*plan = (struct plan){ .kernel = kernel,
			       .copies = options->copies,
			       .rooted = selection->rooted,
			       .hiding = selection->hiding };
	error = error ?: any_trial_failed(kernel) ? drop_unreachable(selection) : 0;
	if (error)
		return error;

	bool may_use_kprobes =
		selection->attach == ATTACH_AUTO && kernel_offers(kernel, LINK_KPROBE);

	/* `--copies 1` asks for the cheapest link, and more for the fewest losses. */
	plan->only_kprobes =
		may_use_kprobes && options->copies != 1 && kernel_has(kernel, FEATURE_PREEMPTION);
	if (plan->only_kprobes && options->copies)
		notice("using kprobe.multi, which loses nothing to preemption and so needs no "
		       "copies; for those, add --attach fentry");
	plan->only_kprobes |=
		may_use_kprobes && (needs & HAS_BACKTRACES) && trampolines_hide_callers(kernel);
	if (!plan->copies)
		plan->copies = kernel_has(kernel, FEATURE_PREEMPTION) ? PREEMPTIBLE_COPIES : 1;
	/* Entries get one more: a missed exit costs a duration, a missed entry a graph. */
	plan->entry_copies = plan->copies + (!options->copies && plan->copies > 1);
	plan->follows_callees = options->callees;
	if (options->callees)
		add_callees(selection, options->callees);
	fill(plan, selection);
	error = make_fit(plan, selection, selection->rooted && !options->callees) ?:
			confirm_prototypes(plan, selection);
	plan->later_link = choose_later_link(plan, selection);
	plan->most_points = !selection->open_ended ?
				    plan->points.count :
			    options->most_functions ?:
				    MIN(plan->points.count + MOST_LATER_FUNCTIONS, MAX_FUNCTIONS);
	if (!plan_uses_trampolines(plan))
		plan->copies = plan->entry_copies = 1; /* nothing can preempt a kprobe handler */
	return error;
}

void plan_extend(struct plan *plan, struct selection *selection, size_t first)
{
	struct kernel *kernel = selection->kernel;
	enum attach_choice attach = plan->later_link == LINK_KPROBE ? ATTACH_KPROBE : ATTACH_FENTRY;
	size_t before = plan->points.count, unreached = 0;

	for (size_t i = first; i < kernel->kallsyms.symbols.count; i++) {
		struct symbol *symbol = &kernel->kallsyms.symbols.at[i];

		if (!roles_need_probe(selection->roles[i]))
			continue;

		struct reach reach = (attach == ATTACH_KPROBE ? likely_reach : function_reach)(
			kernel, attach, symbol);

		if (reach.obstacle)
			selection->roles[i] |= ROLE_NEVER;
		else
			add_point(plan, selection, i, reach);
		unreached += reach.obstacle && symbol->traceable && !selection->takes_all;
	}
	count_links(plan);
	if (unreached)
		notice("cannot trace %zu of the chosen functions of a new module; 'bpfgraph list' "
		       "says why",
		       unreached);

	autofree char *why =
		plan->points.count > plan->most_points ?
			must_format("this trace has room for %zu functions", plan->most_points) :
			objection(plan, selection->attach);

	if (!why || plan->points.count == before)
		return;
	notice("leaving out the %zu functions of a new module: %s", plan->points.count - before,
	       why);
	memset(selection->roles + first, 0, kernel->kallsyms.symbols.count - first);
	plan->points.count = before;
	count_links(plan);
}

void plan_deinit(struct plan *plan)
{
	free(plan->points.at);
	*plan = (struct plan){};
}
