/* Applies to a saved trace the filters that the collector applies to a live one. */
#pragma once

#include "capture/collector.h"
#include "stack/event.h"

struct filter_options {
	const struct function_filters *functions;
	const struct task_filters *tasks;
	uint32_t max_depth; /* 0 for no limit */
	bool no_irqs;
	/* Graphs begin within this window. It opens at `start`, or if that is 0 at the first event,
	 * plus `delay`. */
	uint64_t start;
	uint64_t delay;
	uint64_t duration; /* 0 for no limit */
	bool quiet;
};

/* Whether the options would let everything pass. */
bool filter_is_needless(const struct filter_options *options);

/* At EVENT_END, unless `quiet`, names each -G and -T pattern that matched nothing. */
struct event_sink *filter_create(const struct filter_options *options, struct event_sink *out);
/* After the last event: whether each --container named exactly one of those seen. Logs. */
int filter_check_containers(struct event_sink *filter);
void filter_destroy(struct event_sink *filter);
