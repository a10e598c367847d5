/* Reads the counts that a collector keeps in the kernel by function and cgroup. */
#pragma once

#include "collect/names.h"
#include "model/buckets.h"

#define MAX_STATS_FUNCTIONS 256

/* A function and a cgroup may have two of these: one for `added`, and one for the open calls. */
struct stats_reading {
	const struct function *function;
	struct cgroup *cgroup; /* NULL in interrupts, and in an overflow */
	bool overflow;
	struct call_stats added; /* since the last reading */
	uint64_t in_flight;
	uint64_t oldest; /* the age of the oldest call in flight */
	const struct group *group; /* its value of --by; NULL without one */
};

struct stats_readings {
	ARRAY(struct stats_reading);
};

struct collector;
struct stats_table;

struct stats_table *stats_table_create(const struct collector *collector, struct cgroups *cgroups);
void stats_table_destroy(struct stats_table *table);

/* Takes in the functions that the plan has gained. Call it before they are recorded. Logs. */
int stats_table_add_functions(struct stats_table *table, struct live_names *names);

/* Whether so many cgroups have gone since the last reading that they may fill the table. */
bool stats_table_is_crowded(const struct stats_table *table);

/*
 * Adds a reading for every entry, changed or not, and for the open calls. Frees the entries of
 * cgroups that are gone. The readings hold until cgroups_forget(). Logs.
 */
int stats_table_read(struct stats_table *table, struct stats_readings *readings);

void stats_add_difference(struct call_stats *sum, const struct call_stats *now,
			  const struct call_stats *before);
