/* The running kernel's cgroups by id, kept up to date, and those of them that the user chose. */
#pragma once

#include "base/map.h"
#include "container/runtimes.h"

/* All zeroes is one that was never started. */
struct cgroups {
	struct map by_id; /* of struct cgroup; removed ones stay until cgroups_forget() */
	struct runtimes runtimes;
	const char *mount;
	struct watch_bpf *watch;
	struct ring_buffer *news;
	uint64_t missed; /* news, as of the last scan */
	uint64_t removals; /* so far */

	/* A cgroup that is made again under a chosen path or label is chosen too. */
	struct cgroup_filters chosen;
	int chosen_map;
	struct follow_bpf *follow;
	uint32_t *epoch; /* the collector's; NULL while there is none */
};

/* Logs. */
int cgroups_init(struct cgroups *cgroups, const struct cgroup_filters *filters);
void cgroups_deinit(struct cgroups *cgroups);

/* Fills a collector's map of chosen cgroups, and keeps it so from now on. */
void cgroups_publish(struct cgroups *cgroups, int map, uint32_t *epoch);

/* Takes in what was made and removed since the last call. */
void cgroups_poll(struct cgroups *cgroups);

/* NULL only for NO_CGROUP. One whose path cannot be found is called "cgroup-ID", and removed. */
struct cgroup *cgroups_find(struct cgroups *cgroups, uint64_t id);

/* Frees those that were removed before `time`, on clock_now(), and that no event holds. */
void cgroups_forget(struct cgroups *cgroups, uint64_t time);
