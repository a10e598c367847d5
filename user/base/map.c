/* A hash map with linear probing. */
#include "base/map.h"

#include "base/alloc.h"

static void grow(struct map *map)
{
	struct map old = *map;

	map->mask = old.entries ? old.mask * 2 + 1 : 7;
	map->entries = must_alloc(map->mask + 1, sizeof(*map->entries));
	map_each(entry, &old)
		*map_entry_for(map, entry->key) = *entry;
	free(old.entries);
}

void map_put(struct map *map, uint64_t key, void *value)
{
	if (!map->entries || map->count * 2 > map->mask)
		grow(map);

	struct map_entry *entry = map_entry_for(map, key);

	map->count += !entry->value;
	*entry = (struct map_entry){ key, value };
}

void map_remove(struct map *map, uint64_t key)
{
	if (!map_get(map, key))
		return;

	size_t hole = map_entry_for(map, key) - map->entries;

	/* Move back each later entry whose search would now stop at the hole. */
	for (size_t at = (hole + 1) & map->mask; map->entries[at].value;
	     at = (at + 1) & map->mask) {
		size_t from_home = (at - map_home(map, map->entries[at].key)) & map->mask;

		if (from_home >= ((at - hole) & map->mask)) {
			map->entries[hole] = map->entries[at];
			hole = at;
		}
	}
	map->entries[hole].value = NULL;
	map->count--;
}

void map_deinit(struct map *map, void (*destroy)(void *))
{
	if (destroy) {
		map_each(entry, map)
			destroy(entry->value);
	}
	free(map->entries);
	*map = (struct map){};
}
