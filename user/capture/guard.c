/* Bounds what the kernel's recursion guard has kept from a collector's programs. */
#include "capture/guard.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/log.h"
#include "capture/collector.h"

struct estimate {
	uint64_t skipped; /* calls that no program saw */
	uint64_t rootless; /* calls that were dropped, although their root may be among those */
	uint64_t in_kprobe;
};

struct misses guard_misses(const struct collector *collector)
{
	const struct attachment *attachment = &collector->attachment;
	struct misses misses = { must_alloc(attachment->sets.count * MAX_COPIES,
					    sizeof(uint64_t)) };

	for (size_t set = 0; set < attachment->sets.count; set++) {
		for (uint32_t copy = 0; copy < collector->plan->entry_copies; copy++)
			misses.entry[set * MAX_COPIES + copy] =
				program_misses(attachment->sets.at[set].entry[copy]);
	}
	if (attachment->session >= 0)
		misses.in_kprobe = program_misses(attachment->session);
	array_each(link, &attachment->kprobe_links)
		misses.no_room += program_link_misses(*link);
	return misses;
}

static uint64_t count_rescued(const struct collector *collector)
{
	uint64_t rescued = 0;

	for (uint32_t cpu = 0; cpu < collector->source.cpus; cpu++)
		rescued += collector->state->cpus[cpu].rescued;
	return rescued;
}

/* Unless `in_tasks`, only those of interrupts. */
static uint64_t count_rootless(const struct collector *collector, bool in_tasks)
{
	const struct drain_source *source = &collector->source;
	uint32_t end = in_tasks ? MIN(source->state->fresh_slot, source->slot_count) :
				  FIRST_TASK_SLOT(source->cpus);
	uint64_t rootless = 0;

	for (uint32_t index = 1; index < end; index++) {
		struct slot slot;

		if (bpf_map_lookup_elem(source->slots, &index, &slot) == 0)
			rootless += slot.rootless;
	}
	return rootless;
}

static struct estimate estimate(const struct collector *collector)
{
	const struct misses *before = &collector->misses_at_start;
	/* Read first, as every rescue follows a miss. */
	uint64_t rescued = count_rescued(collector), by_first = 0, by_least = 0;
	struct misses now = guard_misses(collector);
	uint64_t no_room = now.no_room - before->no_room;
	bool root_missed = false;

	/* An unseen call is a miss of every copy, and one of the first that none made good. */
	for (size_t set = 0; set < collector->attachment.sets.count; set++) {
		const uint64_t *from = &before->entry[set * MAX_COPIES],
			       *to = &now.entry[set * MAX_COPIES];
		uint64_t least = UINT64_MAX;

		for (uint32_t copy = 0; copy < collector->plan->entry_copies; copy++)
			least = MIN(least, to[copy] - from[copy]);
		by_first += to[0] - from[0];
		by_least += least;
		root_missed |= least && collector->attachment.sets.at[set].has_root;
	}
	free(now.entry);

	uint64_t by_copies =
		MIN(by_least + collector->state->merged, by_first - MIN(rescued, by_first));
	struct estimate estimate = { .in_kprobe = now.in_kprobe - before->in_kprobe };

	estimate.skipped = by_copies + no_room + estimate.in_kprobe;
	/* A kprobe's guard outlasts the interrupt that it hides, so it skips whole graphs. */
	if (collector->plan->rooted && (no_room || (root_missed && by_copies)))
		estimate.rootless = count_rootless(collector, no_room || collector->state->crowded);
	return estimate;
}

uint64_t guard_bound(const struct collector *collector)
{
	struct estimate found = estimate(collector);

	return found.skipped + found.rootless;
}

void guard_explain(const struct collector *collector)
{
	struct estimate found = estimate(collector);
	uint64_t unfollowed = collector_hook_misses(collector);

	if (unfollowed)
		notice("the recursion guard may have hidden up to %" PRIu64
		       " forks, execs or renames",
		       unfollowed);
	if (found.rootless)
		notice("the recursion guard may have hidden a root, so its figure counts the "
		       "%" PRIu64 " calls that were seen outside one",
		       found.rootless);
	if (found.in_kprobe)
		notice("the recursion guard's figure counts calls in interrupts that landed inside "
		       "a kprobe, in any task");
}
