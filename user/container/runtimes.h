/* Works out a cgroup's container from its path and from the runtimes' state files. */
#pragma once

#include "model/cgroup.h"

struct runc_container {
	char *name;
	char *path; /* of its cgroup; NULL until runc has written its state */
};

/* Initialise it with `root` set and all else zero. */
struct runtimes {
	const char *root; /* what comes before /run and /var/lib: "" except in tests */
	ARRAY(struct runc_container) runc;
	bool runc_is_read;
	struct strings starting; /* runc's folders that had no state yet */
};

void runtimes_deinit(struct runtimes *runtimes);

/* Drops what has been read, so that the next cgroup is named by the files as they are then. */
void runtimes_forget(struct runtimes *runtimes);

/*
 * runc writes a container's state only after it has made the cgroup. Returns the path of a cgroup
 * whose state has appeared since it was last looked for, or NULL. Free it.
 */
char *runtimes_next_started(struct runtimes *runtimes);

/* Never fails: without state files a container goes by its short id. */
struct cgroup *cgroup_create(struct runtimes *runtimes, uint64_t id, const char *path);
void cgroup_destroy(void *cgroup);
