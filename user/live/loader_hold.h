/* Lets the task go on that bpf/modules.h has stopped, whatever becomes of this process. */
#pragma once

#include <linux/types.h>

#include "base/common.h"

/* All zeroes is one that holds nothing. */
struct loader_hold {
	__u64 *held; /* the collector's `held_loader` */
	pid_t watchdog;
	int pipe;
};

/* Call it before the programs are attached. Logs. */
int loader_hold_init(struct loader_hold *hold, __u64 *held);
/* Call it after recording has stopped, and before `held` is unmapped. */
void loader_hold_deinit(struct loader_hold *hold);

/* The stopped task, or 0. */
pid_t loader_held(const struct loader_hold *hold);
void loader_release(const struct loader_hold *hold, pid_t task);
