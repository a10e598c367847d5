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
	int guards; /* the map of struct exit_guards, on a kernel that preempts; else -1 */
	/* May be NULL. Called between links, so that a running trace is not kept waiting. */
	void (*meanwhile)(void *context);
	void *context;
	size_t done;
	size_t refused;
};

void attachment_init(struct attachment *attachment, const struct plan *plan,
		     const struct program_templates *templates, int guards,
		     const volatile sig_atomic_t *cancelled);
void attachment_deinit(struct attachment *attachment);

/*
 * Attaches the functions that the plan has gained. Leaves out, and names, those that the kernel
 * refuses, unless the user named one. Gives -EINTR if `*cancelled` is set. Logs.
 */
int attachment_add(struct attachment *attachment);
