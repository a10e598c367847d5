/* Tells a collector which calls to count in a histogram, and reads that from the kernel. */
#pragma once

#include "collect/collector.h"

/* Puts each function's id in its cookie. Fails if the buckets would not fit the kernel. Logs. */
int kernel_histogram_prepare(struct plan *plan, const struct patterns *measured,
			     const struct histogram *histogram);

/* Fills those of the collector's options, once it has stopped, and `end->counted_in_kernel` too.
 * Logs. */
int kernel_histogram_read(const struct collector *collector, struct cgroups *cgroups,
			  struct groups *groups, struct event *end);
