/* Prints a histogram in the layout of perf ftrace latency. */
#pragma once

#include "analysis/latency.h"
#include "base/writer.h"

/* The histogram's unit is a nanosecond or a microsecond. */
void latency_print(struct writer *writer, const struct latency *latency, bool hide_empty);
