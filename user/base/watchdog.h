/* A child process that outlives us, to undo what we would leave behind if we were killed. */
#pragma once

#include "base/common.h"

/*
 * As fork(), but returns a negative errno. The child blocks all signals and has no descriptor but
 * its standard input, which ends when we die or close `*pipe`. That is -1 on failure.
 */
pid_t watchdog_fork(int *pipe);
