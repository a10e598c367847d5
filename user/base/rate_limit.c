/* Limits recordings a minute, for each container and for the host. */
#include "base/rate_limit.h"

#include "base/alloc.h"
#include "base/clock.h"

#define MINUTE (60 * NS_PER_SECOND)

void rate_limit_deinit(struct rate_limit *self)
{
	map_deinit(&self->by_owner, free);
}

bool rate_limit_take(struct rate_limit *self, uint64_t owner, bool can_wait, uint64_t now)
{
	uint64_t *full_at = map_get(&self->by_owner, owner);
	uint64_t interval = MINUTE / self->per_minute;
	uint64_t own = MAX(full_at ? *full_at : 0, now) + interval;
	uint64_t host = MAX(self->full_at, now) + interval / HOST_RATE_FACTOR;

	if (own > now + (can_wait ? MAX(interval, MINUTE / 2) : MINUTE))
		return false;
	/* Half of the host's bucket is kept for containers that have saved nothing lately. */
	if (host > now + (full_at ? MINUTE / 2 : MINUTE))
		return false;
	if (!full_at)
		map_put(&self->by_owner, owner, full_at = NEW(uint64_t));
	*full_at = own;
	self->full_at = host;
	return true;
}

void rate_limit_forget(struct rate_limit *self, uint64_t now)
{
	struct map recent = {};

	map_each(entry, &self->by_owner) {
		if (*(uint64_t *)entry->value + MINUTE > now)
			map_put(&recent, entry->key, entry->value);
		else
			free(entry->value);
	}
	map_deinit(&self->by_owner, NULL);
	self->by_owner = recent;
}
