/* What this kernel offers a tracer, and which faults it has. Each question is asked here, once. */
#pragma once

#include "kernel/probes.h"
#include "symbols/kernel_btf.h"

enum feature {
	FEATURE_FENTRY_MULTI,
	FEATURE_KPROBE_SESSIONS,
	FEATURE_RETURN_POOL, /* kprobe returns use a pool for each link, and no shadow stack */
	FEATURE_DIRECT_LOADS,
	FEATURE_STACK_ARGUMENTS, /* in trampolines */
	FEATURE_PREEMPTION, /* inside the kernel, and so inside a trampoline's program */
	HAZARD_RCU_LOOPS, /* rcu_read_unlock() in irq_exit() can raise one interrupt for ever */
	HAZARD_RING_SLEEPS, /* on PREEMPT_RT, the lock of a BPF ring buffer can sleep */
	HAZARD_CONFUSES_MODULES, /* a module's function is looked up by its name alone */
	FEATURES
};

struct features {
	bool has[FEATURES];
	const char *preemption; /* the mode's name */
	/* Set by features_try(). */
	bool call_sites; /* fentry programs find the right ones */
	uint32_t hardirq_mask, nmi_mask; /* in the preempt count */
};

/* For `doctor`. */
extern const char *const feature_names[FEATURES];

/* Sets the HAZARD_ answers. Each fault is told by a type that its fix changed. */
void features_find_hazards(struct features *features, const struct kernel_btf *types);

/* Sets all answers that need nothing attached. */
void features_find(struct features *features, const struct kernel_btf *types,
		   const struct probes *probes);

/* Sets the rest, by attaching programs for a moment. Fails if they do not run. Logs. */
int features_try(struct features *features, const struct probes *probes);
