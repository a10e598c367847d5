/* Chooses the connections to hang up on, so that none can keep a newer one waiting. */
#pragma once

#include "base/alloc.h"

/* Of those that are reading metrics, and as many of the others. */
#define MOST_CLIENTS 128
/* In copies of the metrics that are out of date, and kept only for those who read them. */
#define MOST_STALE_BYTES (32 << 20)
/* A reader gets this many times as long as a client has for its request. */
#define READ_TIMEOUT_FACTOR 6

struct client {
	void *connection;
	uint64_t since;
	uint64_t page; /* which copy of the metrics it reads */
	size_t page_size; /* 0 if none */
};

/* Oldest first. All zeroes is the start; free `at` to end it. */
struct clients {
	ARRAY(struct client);
};

void clients_add(struct clients *clients, const struct client *client);
/* These two ignore a connection that is not listed. */
void clients_renew(struct clients *clients, const struct client *client);
void clients_remove(struct clients *clients, const void *connection);

/* Removes those that are out of time, and the oldest of those past a limit. */
void clients_shed(struct clients *clients, uint64_t now, uint64_t timeout,
		  void (*hang_up)(void *connection));
