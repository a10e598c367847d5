/* The monitor's series, capped and expiring, and their text in Prometheus's format. */
#pragma once

#include "collect/call_stats.h"
#include "monitor/keeper.h"

/* One function in one container. */
struct series {
	char *labels;
	const struct function *function;
	struct call_stats stats;
	struct call_stats scraped; /* as it was at the last scrape */
	uint64_t in_flight;
	uint64_t oldest;
	uint64_t touched;
	bool alive; /* it has a cgroup that exists, or a call in flight */
	bool overflow;
};

struct series_list {
	ARRAY(struct series *);
};

/* All zeroes, with `limit` set, is the start. */
struct metrics {
	struct series_list series; /* by their labels */
	uint32_t limit; /* of those that are not an overflow */
	uint32_t count; /* likewise */
	uint64_t updates; /* so far */
	uint64_t lost[LOSSES];
	uint64_t recordings[KEEP_OUTCOMES];
	uint64_t cgroups;
};

void metrics_deinit(struct metrics *metrics);

/*
 * Takes all the readings of one moment. At the limit, a live container takes the series of a dead
 * one. A dead one does so only if a scrape has seen the other's last counts.
 */
void metrics_update(struct metrics *metrics, const struct stats_readings *readings, uint64_t now);

/* Drops the series that no reading has named since `time`. */
void metrics_expire(struct metrics *metrics, uint64_t time);

void metrics_print(const struct metrics *metrics, FILE *out);
/* Says that what metrics_print() gives now has gone to a client. */
void metrics_note_scrape(struct metrics *metrics);
