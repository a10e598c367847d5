/* The monitor's series, capped and expiring, and their text in Prometheus's format. */
#pragma once

#include <stdio.h>

#include "capture/meters.h"
#include "monitor/keeper.h"

/* One function in one container. */
struct series {
	char *labels;
	struct meter meter;
	uint64_t touched;
	bool overflow;
};

/* All zeroes, with `limit` set, is the start. */
struct metrics {
	ARRAY(struct series *) series; /* by their labels */
	uint32_t limit; /* of those that are not an overflow */
	uint32_t count; /* likewise */
	uint64_t lost[LOSSES];
	uint64_t recordings[KEEP_OUTCOMES];
	uint64_t cgroups;
};

void metrics_deinit(struct metrics *metrics);

void metrics_add(struct metrics *metrics, const struct meter_reading *reading, uint64_t now);

/* Drops the series that no reading has named since `time`. */
void metrics_expire(struct metrics *metrics, uint64_t time);

void metrics_print(const struct metrics *metrics, FILE *out);
