/* Chooses the connections to hang up on, so that none can keep a newer one waiting. */
#include "monitor/clients.h"

void clients_add(struct clients *self, const struct client *client)
{
	*array_add(self) = *client;
}

static void remove_at(struct clients *self, size_t index)
{
	self->count--;
	memmove(&self->at[index], &self->at[index + 1], (self->count - index) * sizeof(*self->at));
}

void clients_remove(struct clients *self, const void *connection)
{
	for (size_t i = self->count; i--;) {
		if (self->at[i].connection == connection)
			remove_at(self, i);
	}
}

void clients_renew(struct clients *self, const struct client *client)
{
	size_t before = self->count;

	clients_remove(self, client->connection);
	if (self->count < before)
		clients_add(self, client);
}

/* Readers have a limit of their own, so a flood of idle connections cuts no scrape short. */
void clients_shed(struct clients *self, uint64_t now, uint64_t timeout,
		  void (*hang_up)(void *connection))
{
	size_t readers = 0, others = 0, stale_bytes = 0;
	uint64_t newer_page = 0;

	for (size_t i = self->count; i--;) {
		const struct client *client = &self->at[i];
		uint64_t age = now - client->since;
		bool stays;

		if (client->page_size) {
			/* The copy that crosses the limit may stay, however large it is. */
			bool fits = stale_bytes <= MOST_STALE_BYTES || client->page == newer_page;

			if (fits && readers && client->page != newer_page)
				stale_bytes += client->page_size;
			if (fits)
				newer_page = client->page;
			stays = ++readers <= MOST_CLIENTS && fits &&
				age < READ_TIMEOUT_FACTOR * timeout;
		} else {
			stays = ++others <= MOST_CLIENTS && age < timeout;
		}
		if (!stays) {
			hang_up(client->connection);
			remove_at(self, i);
		}
	}
}
