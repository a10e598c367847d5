/* What this kernel offers a tracer, and which faults it has. Each question is asked here, once. */
#pragma once

#include "kernel/probes.h"

enum feature {
	FEATURE_FENTRY, /* each of these three holds until its trial fails */
	FEATURE_FENTRY_MULTI,
	FEATURE_KPROBE_MULTI,
	FEATURE_KPROBE_SESSIONS, /* one link has both entry and return */
	FEATURE_KPROBE_MISSES, /* it counts the calls that kprobe.multi skips */
	FEATURE_RETURN_POOL, /* kprobe returns use a pool for each link, and no shadow stack */
	FEATURE_POOL_QUEUES, /* that pool is an objpool */
	FEATURE_VARIABLES, /* in kallsyms */
	FEATURE_DIRECT_LOADS,
	FEATURE_STACK_ARGUMENTS, /* in trampolines */
	FEATURE_PREEMPTION, /* inside the kernel, and so inside a trampoline's program */
	HAZARD_RCU_LOOPS, /* rcu_read_unlock() in irq_exit() can raise one interrupt for ever */
	HAZARD_RING_SLEEPS, /* on PREEMPT_RT, the lock of a BPF ring buffer can sleep */
	HAZARD_CONFUSES_MODULES, /* a module's function is looked up by its name alone */
	FEATURES
};

enum link_kind { LINK_FENTRY, LINK_FENTRY_MULTI, LINK_KPROBE, LINK_KINDS };

static const enum feature link_features[LINK_KINDS] = { FEATURE_FENTRY, FEATURE_FENTRY_MULTI,
							FEATURE_KPROBE_MULTI };

#define link_name(link) feature_names[link_features[link]]

/* How a kind of link did on a known call. */
struct trial {
	bool tried;
	char failure[128]; /* empty if it works */
	bool finds_sites;
	bool unwinds; /* the kernel's unwinder finds the caller of a traced call that is open */
	uint32_t entry_share, exit_share; /* what running a program adds to the preempt count */
};

struct features {
	bool has[FEATURES];
	const char *preemption; /* the mode's name */
	/* Set by trials.h. */
	struct trial trials[LINK_KINDS];
	uint32_t hardirq_mask, nmi_mask; /* in the preempt count */
};

extern const char *const feature_names[FEATURES];

/* Sets the HAZARD_ answers. Each fault is told by a type that its fix changed. */
void features_find_hazards(struct features *features, const struct kernel_btf *types);

/* Sets all answers that need nothing attached. */
void features_find(struct features *features, const struct kernel_btf *types,
		   const struct probes *probes);
