/*
 * Finds the calls that have not returned, in the slots of a collector that keeps call_stats.
 *
 * The programs do nothing for this, and go on writing while we read. They store a frame's start,
 * then its tag, then the depth, and we load them in the opposite order. So if a call ends
 * meanwhile, we get the start of a later one, and an age is never too high.
 */
#include "collect/in_flight.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "base/log.h"

/* A task that sleeps on leaves its slot as it is, so its start times are fetched only once. */
struct known_starts {
	uint64_t depth_and_calls;
	ARRAY(uint64_t) times;
};

static void unmap_slots(struct in_flight *self)
{
	if (self->mapped)
		munmap((void *)self->slots, self->mapped * sizeof(struct slot));
	self->mapped = 0;
}

void in_flight_deinit(struct in_flight *self)
{
	unmap_slots(self);
	array_each(known, &self->starts)
		free(known->times.at);
	free(self->starts.at);
	free(self->calls.at);
}

/* Every mapped page counts as resident, so only the slots that have been used are mapped. */
static int map_slots(struct in_flight *self, size_t count)
{
	if (count <= self->mapped)
		return 0;
	unmap_slots(self);
	count = roundup(count, slots_per_mapping());
	self->slots = mmap(NULL, count * sizeof(struct slot), PROT_READ, MAP_SHARED,
			   self->source->slots, 0);
	if (self->slots == MAP_FAILED)
		return fail_errno(errno, "cannot map the collector's slots");
	self->mapped = count;
	return 0;
}

static int read_slot(struct in_flight *self, uint32_t index, uint64_t now)
{
	const struct slot *slot = &self->slots[index];
	uint64_t version = load_acquire(&slot->depth_and_calls);
	uint32_t depth = MIN((uint32_t)version, MAX_FRAMES), tags[MAX_FRAMES];

	if (!depth)
		return 0;

	uint64_t cgroup = load_acquire(&slot->batch.cgroup);
	struct known_starts *known = array_item(&self->starts, index);

	for (uint32_t i = 0; i < depth; i++)
		tags[i] = load_acquire(&slot->tag[i]);
	if (known->depth_and_calls != version) {
		struct start_times fetched;

		if (bpf_map_lookup_elem(self->start_times, &index, &fetched))
			return fail_errno(errno, "cannot read the start times of open calls");
		array_reserve(&known->times, depth);
		memcpy(known->times.at, fetched.start, depth * sizeof(*fetched.start));
		known->depth_and_calls = version;
	}
	/* The slot has passed to another task, so all those calls are over. */
	if (load_acquire(&slot->batch.cgroup) != cgroup)
		return 0;
	if (self->sleep_time) {
		bool parked = index >= FIRST_TASK_SLOT(self->source->cpus) &&
			      load_acquire(&self->source->state->slot_use[index]) != SLOT_LIVE;

		now = (parked ? MIN(now, load_acquire(&slot->parked_at)) : now);
		now -= MIN(now, load_acquire(&slot->slept));
	}
	for (uint32_t i = 0; i < depth; i++) {
		/* Such a call may be long over, and will count as one that lost its exit. */
		if (!(tags[i] & TAG_EXIT_UNSURE))
			*array_add(&self->calls) =
				(struct open_call){ cgroup, tags[i] >> TAG_FUNCTION_SHIFT,
						    now - MIN(now, known->times.at[i]) };
	}
	return 0;
}

int in_flight_read(struct in_flight *self, uint64_t now)
{
	uint32_t count = slots_in_use(self->source);
	int error = map_slots(self, count);

	self->calls.count = 0;
	for (uint32_t index = 1; index < count && !error; index++)
		error = read_slot(self, index, now);
	return error;
}
