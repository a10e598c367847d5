/* The commands. Each returns its exit status. */
#pragma once

#include "cmd/options.h"

int run_trace(struct options *options);
int run_ftrace(struct options *options);
int run_list(struct options *options);
int run_doctor(struct options *options);
