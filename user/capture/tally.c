/* Reads the histogram that a collector has kept in the kernel. */
#include "capture/tally.h"

#include <string.h>
#include <sys/param.h>

#include "base/log.h"

static void add_slot(const struct slot *slot, struct histogram *histogram, struct event *end)
{
	struct tally tally;

	memcpy(&tally, &slot->batch.records[MAX_FRAMES], sizeof(tally));
	end->tallied.calls += tally.exits;
	end->tallied.unfinished += slot->depth;
	/* slot.calls wraps, and the difference with it. */
	end->tallied.no_exit += (uint32_t)(slot->calls - tally.exits - slot->depth);
	if (!tally.count)
		return;
	histogram->least = histogram->count ? MIN(histogram->least, tally.least) : tally.least;
	histogram->most = MAX(histogram->most, tally.most);
	histogram->total += tally.total;
	histogram->count += tally.count;
}

int tally_read(const struct collector *collector, struct histogram *histogram, struct event *end)
{
	const struct drain_source *source = &collector->source;
	autofree uint64_t *by_cpu = must_alloc(source->cpus, sizeof(*by_cpu));
	int error = 0;

	for (uint32_t index = 1;
	     index < MIN(source->state->fresh_slot, source->slot_count) && !error; index++) {
		struct slot slot;

		error = bpf_map_lookup_elem(source->slots, &index, &slot);
		if (!error)
			add_slot(&slot, histogram, end);
	}
	for (uint32_t bucket = 0; bucket < histogram->layout.count && !error; bucket++) {
		error = bpf_map_lookup_elem(collector->buckets, &bucket, by_cpu);
		for (uint32_t cpu = 0; cpu < source->cpus; cpu++)
			histogram->buckets[bucket] += by_cpu[cpu];
	}
	return error ? fail_errno(error, "cannot read the histogram from the kernel") : 0;
}
