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
	if (!totals.count)
		return;
	histogram->least = histogram->count ? MIN(histogram->least, totals.least) : totals.least;
	histogram->most = MAX(histogram->most, totals.most);
	histogram->total += totals.total;
	histogram->count += totals.count;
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

int kernel_histogram_read(const struct collector *collector, struct histogram *histogram,
			  struct event *end)
{
	const struct drain_source *source = &collector->source;
	int error = 0;

	for (uint32_t index = 1; index < slots_in_use(source) && !error; index++) {
		struct slot slot;

		error = bpf_map_lookup_elem(source->slots, &index, &slot);
		if (!error)
			add_slot(&slot, histogram, end);
	}
	error = error ?: read_buckets(collector, histogram);
	return error ? fail_errno(error, "cannot read the histogram from the kernel") : 0;
}
