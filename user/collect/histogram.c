/* Tells a collector which calls to count in a histogram, and reads that from the kernel. */
#include "collect/histogram.h"

#define BUCKETS_PER_READ 4096U

int kernel_histogram_prepare(struct plan *plan, const struct patterns *measured,
			     const struct histogram *histogram)
{
	const struct kallsyms *kallsyms = &plan->kernel->kallsyms;
	uint64_t most = PLAN_MEMORY_LIMIT / sizeof(uint64_t) / plan->kernel->possible_cpus;
	autofree struct map points = {};

	if (histogram->layout.count > most)
		return fail(
			E2BIG,
			"the kernel keeps the buckets for each of %u possible CPUs, so the most "
			"is %" PRIu64 "; raise --bucket-range",
			plan->kernel->possible_cpus, most);
	array_each(point, &plan->points)
		map_put(&points, point->symbol->address, point);
	array_each(pattern, measured) {
		const struct patterns only = { .at = pattern, .count = 1 };
		autofree struct symbol_list found = {};

		pattern_find(pattern, kallsyms, &found);
		array_each(symbol, &found) {
			struct probe_point *point = map_get(&points, (*symbol)->address);

			if (point && !point->fetch)
				point->fetch = patterns_measure_id(&only, (*symbol)->name,
								   (*symbol)->module);
		}
	}
	return 0;
}

static void merge_totals(struct histogram *histogram, const struct duration_totals *totals)
{
	histogram_merge(histogram, &(struct histogram){ .count = totals->count,
							.total = totals->total,
							.least = totals->least,
							.most = totals->most });
}

static void add_slot(const struct slot *slot, struct histogram *histogram, struct event *end)
{
	struct slot_totals totals;

	memcpy(&totals, &slot->batch.records[MAX_FRAMES], sizeof(totals));
	end->counted_in_kernel.calls += totals.exits;
	end->counted_in_kernel.unfinished += slot->depth;
	/* slot.calls wraps, and the difference with it. */
	end->counted_in_kernel.no_exit += (uint32_t)(slot->calls - totals.exits - slot->depth);
	for (uint32_t depth = 0; depth < MIN(slot->depth, MAX_FRAMES); depth++)
		histogram->unfinished +=
			measure_begins_call(slot->batch.records[depth].aux,
					    depth ? slot->batch.records[depth - 1].aux : 0);
	merge_totals(histogram, &totals.measured);
}

static int read_buckets(const struct collector *collector, struct histogram *histogram)
{
	size_t cpus = collector->source.cpus, room = MIN(histogram->layout.count, BUCKETS_PER_READ);
	autofree uint32_t *keys = must_alloc(room, sizeof(*keys));
	autofree uint64_t *counts = must_alloc(room * cpus, sizeof(*counts));
	uint32_t place;

	for (uint64_t done = 0; done < histogram->layout.count; done += room) {
		uint32_t count = MIN(room, histogram->layout.count - done);
		int error = bpf_map_lookup_batch(collector->buckets, done ? &place : NULL, &place,
						 keys, counts, &count, NULL);

		if (error)
			return error;
		for (size_t i = 0; i < count * cpus; i++)
			histogram->buckets[keys[i / cpus]] += counts[i];
	}
	return 0;
}

/* The calls that found no room in the kernel's table make a group of their own. */
static void read_groups(const struct collector *collector, struct cgroups *cgroups,
			struct groups *groups)
{
	const struct collector_options *options = collector->request.options;
	const struct histogram *all = options->histogram;
	struct histogram rest = *all;
	autofree uint64_t *buckets = must_copy(all->buckets, all->layout.count * sizeof(*buckets));
	struct group_bucket_key key;
	struct duration_totals totals;

	for (const void *last = NULL;
	     bpf_map_get_next_key(collector->group_buckets, last, &key) == 0 &&
	     bpf_map_lookup_elem(collector->group_buckets, &key, &totals) == 0;
	     last = &key) {
		const struct group *group =
			key.group.form == BY_CGROUP ?
				groups_find(groups, GROUP_TEXT,
					    cgroup_label(cgroups_find(cgroups, key.group.value)),
					    0) :
				verdicts_group(collector->request.verdicts, collector->group_texts,
					       &key.group);
		struct histogram *histogram = histogram_of_group(options->groups, group, all);

		merge_totals(histogram, &totals);
		histogram->buckets[key.bucket] += totals.count;
		buckets[key.bucket] -= MIN(buckets[key.bucket], totals.count);
		rest.count -= MIN(rest.count, totals.count);
		rest.total -= MIN(rest.total, totals.total);
	}
	if (!rest.count)
		return;

	struct histogram *overflow = histogram_of_group(
		options->groups, groups_find(groups, GROUP_OVERFLOW, NULL, 0), all);

	notice("the kernel's table is full, so %" PRIu64 " calls count as (overflow), whose least "
	       "and greatest times are those of all calls",
	       rest.count);
	histogram_merge(overflow, &rest);
	for (uint64_t i = 0; i < all->layout.count; i++)
		overflow->buckets[i] += buckets[i];
}

int kernel_histogram_read(const struct collector *collector, struct cgroups *cgroups,
			  struct groups *groups, struct event *end)
{
	struct histogram *histogram = collector->request.options->histogram;
	const struct drain_source *source = &collector->source;
	int error = 0;

	for (uint32_t index = 1; index < slots_in_use(source) && !error; index++) {
		struct slot slot;

		error = bpf_map_lookup_elem(source->slots, &index, &slot);
		if (!error)
			add_slot(&slot, histogram, end);
	}
	error = error ?: read_buckets(collector, histogram);
	if (!error && collector->request.options->groups)
		read_groups(collector, cgroups, groups);
	return error ? fail_errno(error, "cannot read the histogram from the kernel") : 0;
}
