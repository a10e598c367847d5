/* Prints what a live trace would attach, and the memory that it would take. */
#pragma once

#include "base/writer.h"
#include "collect/options.h"
#include "plan/plan.h"

void dry_run_print(const struct plan *plan, const struct collector_options *options,
		   struct writer *writer);
