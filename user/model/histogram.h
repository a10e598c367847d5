/* A latency histogram, which either the kernel or a sink fills. */
#pragma once

#include "model/buckets.h"
#include "model/groups.h"

struct histogram {
	struct bucket_layout layout;
	uint64_t *buckets; /* `layout.count` of them */
	uint64_t count;
	uint64_t unfinished; /* measured calls that the kernel still had open */
	uint64_t total, least, most; /* in nanoseconds; 0 while there are no calls */
};

static inline void histogram_add(struct histogram *histogram, uint64_t duration)
{
	histogram->buckets[bucket_of(&histogram->layout, duration)]++;
	histogram->total += duration;
	if (!histogram->count++ || duration < histogram->least)
		histogram->least = duration;
	if (duration > histogram->most)
		histogram->most = duration;
}

/* Counts the calls that `part` counts in `whole` too, but for the buckets. */
static inline void histogram_merge(struct histogram *whole, const struct histogram *part)
{
	if (!part->count)
		return;
	whole->least = whole->count ? MIN(whole->least, part->least) : part->least;
	whole->most = MAX(whole->most, part->most);
	whole->total += part->total;
	whole->count += part->count;
}

struct group_histogram {
	const struct group *group; /* NULL in one that is not in use */
	struct histogram histogram;
};

/* By the id of each group. */
struct histogram_groups {
	ARRAY(struct group_histogram);
};

/* Finds or adds one, with the layout of `like`. It holds until the next is added. */
static inline struct histogram *histogram_of_group(struct histogram_groups *groups,
						   const struct group *group,
						   const struct histogram *like)
{
	struct group_histogram *found = array_item(groups, group->id);

	if (!found->group)
		*found = (struct group_histogram){
			group, { like->layout, must_alloc(like->layout.count, sizeof(uint64_t)) }
		};
	return &found->histogram;
}
