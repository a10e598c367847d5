/* Carries out an attach plan, and counts the events that the kernel kept from its programs. */
#pragma once

#include <signal.h>

#include "capture/plan.h"
#include "capture/program.h"

/* The copies of an entry and an exit program that some functions share. */
struct program_set {
	int entry[MAX_COPIES];
	int exit[MAX_COPIES];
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

/* Totals since attaching, in all tasks, traced or not. */
struct misses {
	uint64_t *entry; /* MAX_COPIES for each program set */
	uint64_t kprobe;
};

/* Free `entry`. */
struct misses attachment_misses(const struct attachment *attachment);

/*
 * The most calls that can have gone unseen since `before`. `rescued` counts those that the first
 * copy missed and a later one recorded. Says so if kprobes add to it.
 */
uint64_t attachment_loss_bound(const struct attachment *attachment, const struct misses *before,
			       uint64_t rescued);
