/* Names the functions and call sites of the running kernel, and learns their prototypes. */
#pragma once

#include "capture/decoder.h"
#include "capture/dwarf_loader.h"
#include "capture/plan.h"

struct live_names {
	struct namer namer;
	struct kernel *kernel;
	const struct plan *plan;
	struct debug_info *debug_info;
	struct code *code;
	bool prototypes;
	bool syscalls; /* give system calls their own parameters */
	bool definitions; /* find each function's source line */
	bool distrust_sites;
	struct dwarf_loader loader; /* to be set for each recording */
	struct strings modules; /* as they were when the symbols were read */
	struct {
		int count, types, names;
	} syscall_layout; /* offsets in struct syscall_metadata */
};

/* The caller has set the members from `kernel` to `distrust_sites`. */
void live_names_init(struct live_names *names);
void live_names_deinit(struct live_names *names);

/* The function at a probe point. */
struct function *live_names_function(struct live_names *names, const struct probe_point *point);

/* What the collector must fetch for a function's arguments: the high half of its cookie. */
uint32_t fetch_mask(const struct prototype *prototype);
