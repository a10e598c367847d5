/* Carries out an attach plan. */
#pragma once

#include <signal.h>

#include "abi.h"
#include "plan/plan.h"

/* The copies of an entry and an exit program that some functions share. */
struct program_set {
	int entry[MAX_COPIES];
	int exit[MAX_COPIES];
	bool has_root;
};

struct kprobe_link {
	int link;
	enum session_role role;
};

struct attachment {
	const struct plan *plan;
	const struct program_templates *templates;
	const volatile sig_atomic_t *cancelled;
	ARRAY(struct program_set) sets;
	ARRAY(int) links;
	ARRAY(struct kprobe_link) kprobe_links;
	int sessions[SESSION_ROLES]; /* the kprobe programs that see entries, or -1 */
	int returns; /* without sessions, the one that sees all exits */
	bool verified; /* the kernel takes the trampolines' programs for some function */
	struct exit_guards *guards; /* by function, on a kernel that preempts; else NULL */
	size_t done;
	size_t refused;
};

/*
 * Leaves out, and names, the functions that the kernel refuses, unless the user named one. Gives
 * -EINTR if `*cancelled` is set. Logs.
 */
int attachment_init(struct attachment *attachment, const struct plan *plan,
		    const struct program_templates *templates,
		    const volatile sig_atomic_t *cancelled);
void attachment_deinit(struct attachment *attachment);
