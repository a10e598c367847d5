/* Keeps links open for as long as ftrace is switched off. */
#pragma once

#include "base/common.h"

/*
 * Leaves a process behind that holds copies of `links` and nothing else, and ends as soon as
 * kernel.ftrace_enabled is 1. Sorts `links`. Logs.
 */
void link_holder_start(int *links, size_t count);
