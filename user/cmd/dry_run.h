/* Prints what a live trace would attach, and the memory that it would take. */
#pragma once

#include "base/writer.h"
#include "capture/live.h"

void dry_run_print(const struct live *live, struct writer *writer);
