/*
 * Bounds the calls that were missed because the kernel skipped a program that was already running
 * on that CPU. That check is the "recursion guard" of our messages.
 */
#pragma once

#include "collect/collector.h"

/* The kernel's counts of skipped entries since attaching, in all tasks, traced or not. */
struct misses {
	uint64_t *entry; /* MAX_COPIES for each program set */
	size_t sets;
	uint64_t no_room[SESSION_ROLES]; /* calls whose return a kprobe link could not follow */
};

struct guard {
	const struct collector *collector;
	struct misses at_start;
};

/* Call it just before recording. Logs. */
int guard_init(struct guard *guard, const struct collector *collector);
void guard_deinit(struct guard *guard);

/* Takes in the kprobe programs that have been loaded since. Logs. */
int guard_watch_programs(const struct guard *guard);

/*
 * The most calls missed since then, up to each CPU's last task switch. If the kernel does not count
 * those of an interrupt, each such interrupt counts as one. Logs.
 */
int guard_bound(const struct guard *guard, uint64_t *calls);

/*
 * The same up to now, for which it interrupts each CPU; but UNKNOWN_COUNT after any such interrupt,
 * or on failure. Also logs what the figure leaves out.
 */
int guard_finish(const struct guard *guard, uint64_t *calls);
