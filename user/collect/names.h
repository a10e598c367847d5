/* Names the functions and call sites of the running kernel, and learns their prototypes. */
#pragma once

#include "collect/decoder.h"
#include "kernel/described.h"
#include "kernel/notations.h"
#include "kernel/syscalls.h"
#include "plan/plan.h"
#include "symbols/debug_info.h"

struct live_names {
	struct namer namer;
	struct kernel *kernel;
	const struct selection *selection;
	const struct plan *plan;
	struct debug_info *debug_info;
	struct code *code;
	unsigned int needs; /* HAS_ values */
	bool limits_depth;
	enum { COMPLETENESS_UNKNOWN, SELECTION_COMPLETE, SELECTION_PARTIAL } completeness;
	struct syscalls syscalls;
	struct notations notations;
	struct recipes *recipes; /* empty without HAS_STRINGS */
	bool sites; /* every kind of link in use finds the right ones */
};

/* The caller has set the members from `kernel` to `limits_depth`. */
void live_names_init(struct live_names *names);
void live_names_deinit(struct live_names *names);

/* The function at a probe point. */
struct function *live_names_function(struct live_names *names, const struct probe_point *point);

/* Takes the function's prototype away if its code disagrees with it. That takes a while. */
void live_names_confirm(struct live_names *names, struct probe_point *point);

/* What the collector must fetch for a function's arguments: the high half of its cookie. */
uint32_t fetch_mask(const struct prototype *prototype);
