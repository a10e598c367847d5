/* Reads the counts that a collector keeps in the kernel by function and cgroup. */
#pragma once

#include "capture/live.h"

#define MAX_METERED_FUNCTIONS 256

/* What has happened since the last reading. */
struct meter_reading {
	const struct function *function;
	const struct cgroup *cgroup; /* NULL in interrupts, and in an overflow */
	bool overflow;
	struct meter added;
};

/* All zeroes, with `live` set, is the start. */
struct meters {
	struct live *live;
	ARRAY(const struct function *) functions;
	struct map previous; /* of struct meter */
};

/* Call it once the collector is loaded, before it records. Logs. */
int meters_prepare(struct meters *meters);
void meters_deinit(struct meters *meters);

/* Reports every meter, changed or not, and frees those of cgroups removed before `dead_before`. */
void meters_read(struct meters *meters, uint64_t dead_before,
		 void (*take)(void *context, const struct meter_reading *reading), void *context);
