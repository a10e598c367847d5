/* Tries the links of a plan before they are relied on, and says what a trace must do without. */
#include "plan/plan_trials.h"

#include "kernel/trials.h"

static int give_up(const struct kernel *kernel, enum link_kind link, enum attach_choice choice)
{
	static const char *const costs[LINK_KINDS] = {
		[LINK_FENTRY] = "each call costs more",
		[LINK_FENTRY_MULTI] = "attaching is slower, or each call costs more",
		[LINK_KPROBE] = "clones and whole subtrees may be out of reach",
	};
	const char *failure = kernel->features.trials[link].failure;
	bool any_left = false;

	for (int other = 0; other < LINK_KINDS; other++)
		any_left |= kernel_offers(kernel, other);
	if (choice != ATTACH_AUTO || !any_left)
		return fail(
			ENOTSUP, "%s does not work on this kernel: %s; %s", link_name(link),
			failure,
			any_left ?
				"leave out --attach" :
				"no other kind of link is left, and 'bpfgraph doctor' says more");
	notice("%s does not work on this kernel: %s. Without it, %s", link_name(link), failure,
	       costs[link]);
	return 1;
}

int plan_try(const struct plan *plan, struct kernel *kernel, enum attach_choice choice,
	     unsigned int needs)
{
	for (int link = 0; link < LINK_KINDS; link++) {
		const struct trial *trial = &kernel->features.trials[link];

		if (!plan_uses(plan, link) || trial->tried)
			continue;
		if (!trials_try_link(kernel, link))
			return give_up(kernel, link, choice);
		if (needs & HAS_BACKTRACES && !trial->unwinds)
			return 1;
	}
	return 0;
}

bool plan_finds_sites(const struct plan *plan, unsigned int needs)
{
	for (int link = 0; link < LINK_KINDS; link++) {
		const struct trial *trial = &plan->kernel->features.trials[link];

		if (plan_uses(plan, link) && !trial->finds_sites) {
			notice("this kernel keeps return addresses under %s in a new way, so there "
			       "are no call sites or inline frames",
			       link_name(link));
			return false;
		}
		if (plan_uses(plan, link) && needs & HAS_BACKTRACES && !trial->unwinds)
			notice("under %s this kernel's unwinder misses the caller of a traced "
			       "function, so a stack lacks it for all but the innermost",
			       link_name(link));
	}
	return true;
}
