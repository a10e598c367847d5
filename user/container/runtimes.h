/* Works out a cgroup's container from its path and from the runtimes' state files. */
#pragma once

#include "container/cgroup.h"

struct runc_container {
	char *name;
	char *path; /* of its cgroup; NULL until runc has written its state */
};

/* All zeroes, with `root` set, is the start. */
struct runtimes {
	const char *root; /* what comes before /run and /var/lib: "" but in tests */
	ARRAY(struct runc_container) runc;
	bool runc_is_read;
};

/* Drops what has been read, so that the next cgroup is named by the files as they are then. */
void runtimes_forget(struct runtimes *runtimes);

/* Never fails: without state files a container goes by its short id. */
struct cgroup *cgroup_create(struct runtimes *runtimes, uint64_t id, const char *path);
void cgroup_destroy(void *cgroup);
