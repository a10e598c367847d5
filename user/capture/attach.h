/* Carries out an attach plan. */
#pragma once

#include <signal.h>

#include "capture/plan.h"
#include "capture/program.h"

/* The copies of an entry and an exit program that some functions share. */
struct program_set {
	int entry[MAX_COPIES];
	int exit[MAX_COPIES];
	bool has_root;
};

struct attachment {
	const struct plan *plan;
	const struct program_templates *templates;
	const volatile sig_atomic_t *cancelled;
	ARRAY(struct program_set) sets;
	ARRAY(int) links;
	ARRAY(int) kprobe_links;
	int session; /* the kprobe program, or -1 */
	struct exit_guards *guards; /* by function, on a kernel that preempts; else NULL */
	size_t done;
	size_t refused;
};

/*
 * Leaves out, and names, the functions that the kernel refuses, unless the user named one. Gives
 * -EINTR if `*cancelled` is set. Logs. Call attachment_deinit() whatever the result.
 */
int attachment_init(struct attachment *attachment, const struct plan *plan,
		    const struct program_templates *templates,
		    const volatile sig_atomic_t *cancelled);
void attachment_deinit(struct attachment *attachment);
