/* Bounds what the kernel's recursion guard has kept from a collector's programs. */
#pragma once

#include <stdint.h>

struct collector;

/* The kernel's counts of skipped entries since attaching, in all tasks, traced or not. */
struct misses {
	uint64_t *entry; /* MAX_COPIES for each program set */
	uint64_t in_kprobe; /* calls of an interrupt that landed inside a kprobe */
	uint64_t no_room; /* calls whose return a kprobe link had no room to follow */
};

/* Free `entry`. */
struct misses guard_misses(const struct collector *collector);

/* The most calls that can have gone unseen since the collector was attached. */
uint64_t guard_bound(const struct collector *collector);

/* Logs what the bound leaves out, and why it may be far too high. */
void guard_explain(const struct collector *collector);
