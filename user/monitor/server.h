/* Serves /metrics and /healthz from a thread of its own. */
#pragma once

#include <pthread.h>

#include "monitor/metrics.h"

struct server {
	struct MHD_Daemon *daemon;
	pthread_mutex_t lock; /* of `metrics`; never held while a client is waited for */
	struct metrics metrics;
	_Atomic uint64_t heartbeat; /* when collection last made a round, on clock_now() */
};

/* `address` is numeric, with a port. Logs. Call server_deinit() whatever the result. */
int server_init(struct server *server, const char *address, uint32_t series_limit);
void server_deinit(struct server *server);
