/* Serves /metrics and /healthz from a thread of its own. */
#pragma once

#include <pthread.h>

#include "monitor/clients.h"
#include "monitor/metrics.h"

struct server {
	pthread_mutex_t lock; /* of `metrics`; nobody waits for anything while holding it */
	struct metrics metrics;
	const volatile __u64 *_Atomic recording; /* the collector's switch, once there is one */
	_Atomic uint64_t heartbeat; /* when collection last made a round, on clock_now() */
	_Atomic uint64_t timeout; /* how long a client has for its request */

	pthread_t thread;
	bool serving;
	int stop; /* an eventfd */

	/* The thread's own. */
	struct MHD_Daemon *daemon;
	struct clients clients;
	struct MHD_Response *page;
	size_t page_size;
	uint64_t page_update; /* `metrics.updates` when it was composed */
	uint64_t pages; /* composed so far */
	uint64_t page_sent; /* when, last */
};

/* `address` is numeric, with a port. Logs. */
int server_init(struct server *server, const char *address, uint32_t series_limit);
void server_deinit(struct server *server);
