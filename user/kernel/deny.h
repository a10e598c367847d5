/* The functions that are never traced, whatever the user asks for. */
#pragma once

#include "base/common.h"

/*
 * Why tracing a function is unsafe, or NULL. A compiler's clone counts as its original. `rcu_loops`
 * is HAZARD_RCU_LOOPS.
 */
const char *deny_reason(const char *name, bool rcu_loops);

/* Whether the kernel refuses exit programs on a function because it never returns. */
bool never_returns(const char *name);
