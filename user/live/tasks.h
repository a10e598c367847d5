/* Checks the tasks and CPUs that the user named against those of this machine. */
#pragma once

#include "filter/filters.h"

/* Fails unless they all exist. Logs. */
int tasks_check(const struct scope *scope, uint32_t possible_cpus);

/* Whether -p or --tid names any, and all of those have ended. */
bool tasks_have_ended(const struct scope *scope);
