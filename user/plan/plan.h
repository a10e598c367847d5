/* Decides how each chosen function is attached, and what that costs the kernel. */
#pragma once

#include "plan/selection.h"

#define PLAN_MEMORY_LIMIT (UINT64_C(256) << 20)
#define WIDE_PLAN 1000

/* Its index in the plan is the function's number in tags and records. */
struct probe_point {
	struct symbol *symbol;
	const struct btf *btf;
	uint32_t btf_id; /* 0 if BTF does not describe it */
	uint32_t fetch; /* the high half of its cookie */
	uint8_t roles; /* those in effect */
	uint8_t link;
	bool fentry_reaches;
	bool judged; /* see TAG_JUDGED */
};

struct plan {
	const struct kernel *kernel;
	ARRAY(struct probe_point) points; /* each module's lie together */
	size_t most_points; /* with those of modules that are loaded later */
	size_t linked[LINK_KINDS];
	enum link_kind later_link; /* for those; LINK_KINDS if there can be none */
	size_t kprobe_roots; /* those on kprobes that may begin a graph */
	uint32_t copies;
	uint32_t entry_copies; /* as many, or one more */
	bool only_kprobes; /* as a trampoline's program can be preempted, or hides a caller */
	bool rooted;
	bool hiding;
	bool follows_callees; /* as asked, or because all that was chosen would not fit */
	uint64_t memory; /* of the kernel's, for links and programs; an estimate */
};

struct plan_options {
	enum attach_choice attach;
	uint32_t copies; /* 0 to suit the kernel */
	uint32_t callees; /* levels to add beneath the roots */
	uint32_t most_functions; /* past which later modules add none; 0 for no limit of its own */
};

/* Narrows `selection` if this kernel cannot take it, and says so. `needs` has HAS_ values. Logs. */
int plan_init(struct plan *plan, struct selection *selection, const struct plan_options *options,
	      unsigned int needs);
void plan_deinit(struct plan *plan);

/*
 * Adds the selection's functions from index `first` of kallsyms on, or says why not. The others
 * keep their numbers.
 */
void plan_extend(struct plan *plan, struct selection *selection, size_t first);

/* Whether the plan has that kind of link, or may come to. */
static inline bool plan_uses(const struct plan *plan, enum link_kind link)
{
	return plan->linked[link] || plan->later_link == link;
}

static inline bool plan_uses_trampolines(const struct plan *plan)
{
	return plan_uses(plan, LINK_FENTRY) || plan_uses(plan, LINK_FENTRY_MULTI);
}

/* Functions per kprobe link; progress and Ctrl-C get a turn between links. */
#define KPROBES_PER_LINK 8192

/* How many entries a kprobe link over `functions` needs, for its pool of returns to suffice. */
uint32_t plan_kprobe_entries(const struct kernel *kernel, uint32_t functions);

/* Over how many sets of programs to spread the functions on multi links. */
#define MULTI_GROUPS 4
