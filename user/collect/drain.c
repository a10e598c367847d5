/*
 * Reads the collector's rings and slots, and works out up to what time it has seen everything.
 *
 * Batches are decoded where they lie, so the rings are the only queue: a slow reader costs counted
 * events, never memory. Each round first copies what the slots hold and then reads the rings, so a
 * record that was written before the round began is in one or the other.
 */
#include "collect/drain.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "base/log.h"

/* Later records wait this long for a task that was preempted in the middle of one. */
#define LONGEST_WAIT NS_PER_SECOND

#define TICK_INTERVAL (100 * NS_PER_MS)
#define RELEASE_INTERVAL (500 * NS_PER_MS)

struct ring {
	uint64_t *consumed;
	const uint64_t *produced;
	const char *data; /* mapped twice over, so no record wraps */
	uint64_t read;
	struct ring_batch *oldest, *newest;
};

struct ring_batch {
	struct queued_batch queued;
	struct ring *ring;
	struct ring_batch *later;
	uint64_t end;
};

struct copied_batch {
	struct queued_batch queued;
	struct block block;
};

/* A program that has read the clock but not finished its record, and since when at the earliest. */
struct stall {
	uint64_t since;
	uint64_t round;
	uint32_t seq, used;
};

struct drain {
	const struct drain_source *source;
	struct merge merge;
	ARRAY(struct ring) rings;
	ARRAY(const struct slot *) mappings;
	ARRAY(struct ring_batch *) unwritten;
	ARRAY(struct stall) stalls;
	ARRAY(uint64_t) no_slot; /* as last reported, by CPU */
	uint64_t round;
	uint64_t previous_round_time;
	uint64_t complete; /* all events up to this time have been sent */
	uint64_t ticks_until;
	uint64_t next_tick;
	uint64_t ready_lists; /* as of the last search for them */
	uint64_t next_release;
	bool many_lists; /* in the last round */
	int error;
};

static void *map_shared(struct drain *self, int fd, size_t offset, size_t size, int protection)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, (off_t)offset);

	if (memory != MAP_FAILED)
		return memory;
	self->error = self->error ?: fail_errno(errno, "cannot map the collector's buffers");
	return NULL;
}

static size_t ring_mapping_size(const struct drain *self)
{
	return getpagesize() + 2 * self->source->ring_size;
}

int drain_create(struct drain **out, const struct drain_source *source, struct decoder *decoder)
{
	struct drain *self = *out = NEW(struct drain);
	size_t page = getpagesize();

	self->source = source;
	self->merge.decoder = decoder;
	array_each(fd, &source->rings) {
		struct ring *ring = array_add(&self->rings);

		ring->consumed = map_shared(self, *fd, 0, page, PROT_READ | PROT_WRITE);
		ring->produced = map_shared(self, *fd, page, ring_mapping_size(self), PROT_READ);
		ring->data = ring->produced ? (const char *)ring->produced + page : NULL;
	}
	return self->error;
}

void drain_destroy(struct drain *self)
{
	if (!self)
		return;
	merge_deinit(&self->merge);
	array_each(entry, &self->unwritten)
		(*entry)->queued.done(&(*entry)->queued);
	array_each(ring, &self->rings) {
		munmap(ring->consumed, ring->consumed ? getpagesize() : 0);
		munmap((void *)ring->produced, ring->produced ? ring_mapping_size(self) : 0);
	}
	array_each(slots, &self->mappings)
		munmap((void *)*slots, *slots ? slots_per_mapping() * sizeof(struct slot) : 0);
	free(self->rings.at);
	free(self->mappings.at);
	free(self->unwritten.at);
	free(self->stalls.at);
	free(self->no_slot.at);
	free(self);
}

static const struct slot *slot_at(struct drain *self, uint32_t index)
{
	const size_t count = slots_per_mapping(), size = count * sizeof(struct slot);
	const size_t number = index / count;
	const struct slot **slots = array_item(&self->mappings, number);

	if (!*slots)
		*slots = map_shared(self, self->source->slots, number * size, size, PROT_READ);
	return *slots ? &(*slots)[index % count] : NULL;
}

static void free_copy(struct queued_batch *queued)
{
	free(container_of(queued, struct copied_batch, queued));
}

static void add_copy(struct drain *self, struct copied_batch *copy)
{
	copy->queued = (struct queued_batch){ .batch = &copy->block.batch, .done = free_copy };
	merge_add(&self->merge, &copy->queued);
}

static bool is_held(struct drain *self, const struct slot *slot)
{
	const struct slot *holder =
		self->source->blocks ? slot_at(self, load_acquire(&slot->holder)) : NULL;

	return holder && slot_is_held(slot, load_acquire(&holder->hold));
}

static void copy_unsent(struct drain *self, uint32_t index)
{
	const struct slot *slot = slot_at(self, index);

	if (!slot)
		return;

	uint32_t seq = load_acquire(&slot->batch.seq), used = load_acquire(&slot->batch.used);

	if (!used || is_held(self, slot) ||
	    !merge_lacks(&self->merge, index, slot->batch.stream, seq, used))
		return;

	struct copied_batch *copy = NEW(struct copied_batch);

	memcpy(&copy->block.batch, &slot->batch,
	       offsetof(struct batch, records) + used * sizeof(struct record));
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	/* If the batch has been sent meanwhile, the ring has it. */
	if (load_acquire(&slot->batch.seq) != seq) {
		free(copy);
		return;
	}
	copy->block.batch.used = used;
	add_copy(self, copy);
}

/* A list has its newest block first. */
static void read_list(struct drain *self, uint32_t newest)
{
	while (newest && !self->error) {
		struct copied_batch *copy = NEW(struct copied_batch);
		uint32_t number = newest - 1;
		int error = bpf_map_lookup_elem(self->source->blocks, &number, &copy->block);

		if (error) {
			self->error =
				fail_errno(error, "cannot read a root that the kernel has held");
			free(copy);
			return;
		}
		__atomic_store_n(&self->source->state->block_use[number], BLOCK_FREE,
				 __ATOMIC_RELEASE);
		newest = copy->block.previous;
		add_copy(self, copy);
	}
}

/*
 * Call it after reading the slots and rings, which may have what follows a list. A list is counted
 * before anything follows it. Returns how many there were.
 */
static uint64_t read_lists(struct drain *self)
{
	const struct collector_state *state = self->source->state;
	uint64_t before = self->ready_lists;

	self->ready_lists = load_acquire(&state->ready_lists);
	for (uint32_t number = 0; self->ready_lists != before && number < HOLD_BLOCKS; number++) {
		if (load_acquire(&state->block_use[number]) == BLOCK_READY)
			read_list(self, number + 1);
	}
	return self->ready_lists - before;
}

/* Has the kernel hand over the running roots that began before `time`. */
static void release_roots(struct drain *self, uint64_t time)
{
	for (uint64_t index = 1, end = slots_in_use(self->source); index < end && !self->error;
	     index++) {
		const struct slot *slot = slot_at(self, index);
		LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &index, .ctx_size_in = sizeof(index));

		if (slot && (load_acquire(&slot->hold) & HOLD_ON) && slot->root_began <= time &&
		    bpf_prog_test_run_opts(self->source->release_root, &run))
			self->error =
				fail_errno(errno, "cannot get a running root from the kernel");
	}
}

/* The earliest time that the record now being written to a slot can have. */
static uint64_t stalled_since(struct drain *self, uint32_t index)
{
	const struct slot *slot = slot_at(self, index);
	struct stall *stall = array_item(&self->stalls, index);

	if (!slot)
		return UINT64_MAX;

	uint32_t seq = load_acquire(&slot->batch.seq), used = load_acquire(&slot->batch.used);

	if (stall->round + 1 < self->round || stall->seq != seq || stall->used != used ||
	    !stall->since)
		stall->since = self->previous_round_time;
	*stall = (struct stall){ stall->since, self->round, seq, used };
	return stall->since;
}

/* UINT64_MAX if no program is in the middle of a record. */
static uint64_t oldest_unfinished_record(struct drain *self)
{
	const struct collector_state *state = self->source->state;
	uint64_t oldest = UINT64_MAX;

	for (uint32_t cpu = 0; cpu < self->source->cpus; cpu++) {
		for (uint32_t level = 0; level < CONTEXT_LEVELS; level++) {
			if (!load_acquire(&state->cpus[cpu].busy[level]))
				continue;

			uint64_t since =
				stalled_since(self, level ? NESTED_SLOT(cpu, level) :
							    load_acquire(&state->cpus[cpu].slot));

			oldest = MIN(oldest, since);
		}
	}
	for (uint32_t index = 0, end = slots_in_use(self->source); index < end; index++) {
		if (load_acquire(&state->slot_use[index]) == SLOT_STALLED) {
			uint64_t since = stalled_since(self, index);

			oldest = MIN(oldest, since);
		}
	}
	return oldest;
}

static void read_slots(struct drain *self)
{
	uint32_t first_task_slot = FIRST_TASK_SLOT(self->source->cpus);

	for (uint32_t index = 1, end = slots_in_use(self->source); index < end; index++) {
		if (index < first_task_slot || load_acquire(&self->source->state->slot_use[index]))
			copy_unsent(self, index);
	}
}

/* A ring's space is given back in order, whatever order its batches are decoded in. */
static void release_to_ring(struct queued_batch *queued)
{
	struct ring *ring = container_of(queued, struct ring_batch, queued)->ring;

	queued->batch = NULL;
	while (ring->oldest && !ring->oldest->queued.batch) {
		struct ring_batch *oldest = ring->oldest;

		__atomic_store_n(ring->consumed, oldest->end, __ATOMIC_RELEASE);
		ring->oldest = oldest->later;
		free(oldest);
	}
}

/*
 * A writer may be preempted, or its virtual CPU stopped, while it copies a batch to the ring. That
 * batch is still in its slot, and its length is already known, so we read on and look again later.
 */
static void add_when_written(struct drain *self, struct ring_batch *entry)
{
	const char *header = (const char *)entry->queued.batch - BPF_RINGBUF_HDR_SZ;

	if (load_acquire((const uint32_t *)header) & BPF_RINGBUF_BUSY_BIT)
		*array_add(&self->unwritten) = entry;
	else
		merge_add(&self->merge, &entry->queued);
}

static void retry_unwritten(struct drain *self)
{
	size_t count = self->unwritten.count;

	self->unwritten.count = 0;
	for (size_t i = 0; i < count; i++)
		add_when_written(self, self->unwritten.at[i]);
}

/* Returns how many bytes of the ring are taken. */
static uint64_t read_ring(struct drain *self, struct ring *ring)
{
	for (uint64_t end = load_acquire(ring->produced); ring->read < end;) {
		const char *header = ring->data + (ring->read & (self->source->ring_size - 1));
		uint32_t length = load_acquire((const uint32_t *)header) & ~BPF_RINGBUF_BUSY_BIT;
		struct ring_batch *entry = NEW(struct ring_batch);

		ring->read += BPF_RINGBUF_HDR_SZ + roundup(length, 8);
		entry->queued.batch = (const struct batch *)(header + BPF_RINGBUF_HDR_SZ);
		entry->queued.done = release_to_ring;
		entry->ring = ring;
		entry->end = ring->read;
		*(ring->oldest ? &ring->newest->later : &ring->oldest) = entry;
		ring->newest = entry;
		add_when_written(self, entry);
	}
	return ring->read - *ring->consumed;
}

static void report_missing_slots(struct drain *self)
{
	struct event_sink *out = self->merge.decoder->out;

	for (uint32_t cpu = 0; cpu < self->source->cpus; cpu++) {
		uint64_t *reported = array_item(&self->no_slot, cpu);
		uint64_t lost = load_acquire(&self->source->state->cpus[cpu].no_slot) - *reported;

		*reported += lost;
		if (lost)
			out->put(out, &(struct event){ .kind = EVENT_LOSS,
						       .loss = LOSS_NO_SLOT,
						       .at = { .time = self->complete, .cpu = cpu },
						       .lost_calls = lost,
						       .lost_events = 2 * lost });
	}
}

/* Returns how many bytes of the fullest ring are taken. */
static uint64_t gather(struct drain *self)
{
	uint64_t fullest = 0;

	read_slots(self);
	retry_unwritten(self);
	array_each(ring, &self->rings) {
		uint64_t taken = read_ring(self, ring);

		fullest = MAX(fullest, taken);
	}
	self->many_lists = read_lists(self) > HOLD_BLOCKS / 64;
	return fullest;
}

int drain_round(struct drain *self, uint64_t now)
{
	struct event_sink *out = self->merge.decoder->out;

	if (!self->round++)
		self->previous_round_time = now - 1;
	if (self->source->release_after && now >= self->next_release) {
		self->next_release = now + RELEASE_INTERVAL;
		release_roots(self, now - MIN(now, self->source->release_after));
	}

	uint64_t unfinished = oldest_unfinished_record(self), fullest = gather(self);
	uint64_t until = MIN(now, unfinished);

	if (now - until > LONGEST_WAIT || fullest > self->source->ring_size / 2)
		until = MAX(until, self->previous_round_time);
	if (self->merge.heap.count || self->round == 1)
		self->ticks_until = now + TICKS_AFTER_EVENTS;
	self->complete = MAX(self->complete, until);
	self->previous_round_time = now;
	merge_run(&self->merge, self->complete);
	report_missing_slots(self);
	if (now <= self->ticks_until && now >= self->next_tick) {
		self->next_tick = now + TICK_INTERVAL;
		out->put(out, &(struct event){ .kind = EVENT_TICK, .at.time = self->complete });
	}
	return self->error ?: fullest > self->source->ring_size / 8 || self->many_lists;
}

int drain_finish(struct drain *self, uint64_t now)
{
	for (uint64_t deadline = clock_now() + LONGEST_WAIT;
	     oldest_unfinished_record(self) != UINT64_MAX && clock_now() < deadline;)
		clock_sleep(NS_PER_MS);
	if (self->source->blocks)
		release_roots(self, UINT64_MAX);
	/* A task switch still sends batches. The second pass finds those that raced the first. */
	gather(self);
	gather(self);
	merge_run(&self->merge, UINT64_MAX);
	self->complete = MAX(self->complete, now);
	report_missing_slots(self);
	return self->error;
}
