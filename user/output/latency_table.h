/* Prints a histogram in the layout of perf ftrace latency. */
#pragma once

#include "base/writer.h"
#include "stack/histogram.h"

/* The histogram's unit is a nanosecond or a microsecond. */
void latency_print(struct writer *writer, const struct histogram *histogram, bool hide_empty);
