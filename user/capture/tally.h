/* Reads the histogram that a collector has kept in the kernel. */
#pragma once

#include "capture/collector.h"

/* Fills in `histogram`, and what `end` says of the calls that were never sent. Logs. */
int tally_read(const struct collector *collector, struct histogram *histogram, struct event *end);
