/* Limits recordings a minute, for each container and for the host. */
#pragma once

#include "base/map.h"

/* The host may save as many as this number of containers. */
#define HOST_RATE_FACTOR 10

/* All zeroes, with `per_minute` set, is the start. */
struct rate_limit {
	uint32_t per_minute;
	/* Token buckets of a minute's worth, each stored as the time when it is full again. */
	uint64_t full_at; /* the host's */
	struct map by_owner;
};

void rate_limit_deinit(struct rate_limit *limit);

/* Whether `owner` may save one more. With `can_wait`, it must leave its bucket half full. */
bool rate_limit_take(struct rate_limit *limit, uint64_t owner, bool can_wait, uint64_t now);

/* Forgets the containers whose buckets have been full for a minute. */
void rate_limit_forget(struct rate_limit *limit, uint64_t now);
