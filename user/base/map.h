/* A hash map from 64-bit keys to pointers. All zeroes is an empty one. */
#pragma once

#include "base/common.h"

struct map_entry {
	uint64_t key;
	void *value; /* NULL in a free entry */
};

struct map {
	struct map_entry *entries;
	size_t mask;
	size_t count;
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
	key *= UINT64_C(0x9e3779b97f4a7c15);
	return (key ^ key >> 32) & map->mask;
}

/* The entry that has `key`, or the free one where it belongs. The map must have entries. */
static inline struct map_entry *map_entry_for(const struct map *map, uint64_t key)
{
	size_t at = map_home(map, key);

	while (map->entries[at].value && map->entries[at].key != key)
		at = (at + 1) & map->mask;
	return &map->entries[at];
}

/* NULL if the key is absent. */
static inline void *map_get(const struct map *map, uint64_t key)
{
	return map->entries ? map_entry_for(map, key)->value : NULL;
}

/*
 * For a map whose keys are hashes. Sets `item` to the value for which `matches` holds, or to NULL.
 * `key` starts as the hash, and ends as the key under which that value is, or belongs.
 */
#define map_find(map, key, item, matches)                          \
	({                                                         \
		while (((item) = map_get(map, key)) && !(matches)) \
			(key)++;                                   \
		(item);                                            \
	})

/* `value` must not be NULL. */
void map_put(struct map *map, uint64_t key, void *value);
void map_remove(struct map *map, uint64_t key);
/* Calls `destroy`, unless it is NULL, on every value. */
void map_deinit(struct map *map, void (*destroy)(void *));

/* The map must not change meanwhile. */
#define map_each(entry, map)                                          \
	for (struct map_entry *entry = (map)->entries;                \
	     entry && entry <= (map)->entries + (map)->mask; entry++) \
		if (entry->value)
