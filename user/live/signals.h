/*
 * Starts and stops recording from signal handlers, so that it happens on time even while the agent
 * is blocked on its output.
 */
#pragma once

#include <linux/types.h>
#include <signal.h>
#include <sys/types.h>

#include "base/common.h"

/* Set when recording has stopped for good: by the user, by the clock, or as the command ended. */
extern volatile sig_atomic_t stop_by_user, stop_by_clock, stop_by_command;

/*
 * Catches SIGINT, SIGTERM and SIGHUP, and the end of process `command`, if not 0. With `linger`,
 * that end is noted but recording goes on. A signal that comes again over a second later is fatal.
 */
void signals_install(pid_t command, bool linger);

/*
 * Sets `*recording` after `delay`, and clears it on any stop; `duration` counts from then, and 0 is
 * no limit. With no delay, setting it is left to the caller.
 */
void signals_start_timer(__u64 *recording, uint64_t delay, uint64_t duration);

/* Clears the flag, and lets go of it. */
void signals_stop_recording(void);

/* Sleeps until a signal from the user, the end of the command, or `duration` if it is not 0. */
void signals_wait(uint64_t duration);
