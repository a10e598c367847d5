/* Tries a mechanism on a call that we make ourselves, before a trace relies on it. */
#pragma once

#include "arch/arch.h"
#include "kernel/kernel.h"

#define TRIAL_FUNCTION SYSCALL_PREFIX "getpgid"

/*
 * Tries a kind of link, unless that has been done, and fills in its `kernel->features.trials`.
 * Returns whether it works. If not, the kernel no longer has that feature.
 */
bool trials_try_link(struct kernel *kernel, enum link_kind link);

/* Sets the masks of the preempt count from a timer interrupt. It needs no link. Logs. */
int trials_try_interrupt(struct kernel *kernel);

/* What a program of this kind of link must know of this kernel. The caller adds its own part. */
struct program_target trials_target(const struct kernel *kernel, enum link_kind link,
				    enum program_role role);
