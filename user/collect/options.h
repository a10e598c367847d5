/* What a collector can be asked for, beyond the filters and the HAS_ values. */
#pragma once

#include "model/histogram.h"

struct collector_options {
	uint64_t ring_size; /* per CPU; 0 for the default */
	bool no_records; /* the kernel only counts the calls, into one of these: */
	struct histogram *histogram; /* of the -T functions; complete at EVENT_END */
	struct histogram_groups *groups; /* likewise; NULL unless that is to be split */
	uint32_t stats_room; /* entries in the table of call_stats.h, which needs HAS_CONTAINERS */
};
