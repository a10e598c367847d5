/* What a collector can be asked for, beyond the filters and the HAS_ values. */
#pragma once

#include "model/histogram.h"
#include "model/view.h"

struct address_list {
	ARRAY(uint64_t);
};

struct collector_options {
	uint64_t ring_size; /* per CPU; 0 for the default */
	bool no_records; /* the kernel only counts the calls, into one of these: */
	struct histogram *histogram; /* of the -T functions; complete at EVENT_END */
	struct histogram_groups *groups; /* likewise; NULL unless that is to be split */
	uint32_t stats_room; /* entries in the table of call_stats.h, which needs HAS_CONTAINERS */

	/* For `why`, whose view has no root test: it wants to see what the kernel sends. */
	struct root_test sent;
	uint32_t samples; /* how many of a root function's other calls are sent as well */
	struct address_list branches; /* instructions to probe; "$branch" is the latest that ran */
};
