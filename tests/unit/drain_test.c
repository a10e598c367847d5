/* Reading a ring that a file in memory stands in for. */
#include <linux/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/drain.h"
#include "unit.h"

#define RING_SIZE 4096
#define BATCH_SIZE (offsetof(struct batch, records) + sizeof(struct record))

static struct function function;
static uint32_t entries_by_slot[3];

static const struct function *name_function(struct namer *namer, uint32_t number)
{
	return &function;
}

static const struct call_site *name_site(struct namer *namer, uint64_t address)
{
	return NULL;
}

static void count_entry(struct event_sink *sink, const struct event *event)
{
	entries_by_slot[event->stack] += event->kind == EVENT_ENTRY;
}

/* Writes the ring's `index`th batch, which holds one entry, as the kernel lays it out. */
static void put_batch(int ring, uint16_t index, uint32_t flags)
{
	const uint32_t header[2] = { BATCH_SIZE | flags };
	const struct batch batch = {
		.used = 1, .slot = index + 1, .host = index + 1, .records = { { .value = 1 } }
	};
	off_t at = 2L * getpagesize() + index * (off_t)(sizeof(header) + BATCH_SIZE);

	assert_int_equal(pwrite(ring, header, sizeof(header), at), sizeof(header));
	assert_int_equal(pwrite(ring, &batch, BATCH_SIZE, at + (off_t)sizeof(header)), BATCH_SIZE);
}

static uint64_t consumed(int ring)
{
	uint64_t position;

	assert_int_equal(pread(ring, &position, sizeof(position), 0), sizeof(position));
	return position;
}

TEST(a_writer_that_is_stuck_in_a_ring_holds_up_nothing_else)
{
	const uint64_t produced = 2 * (BPF_RINGBUF_HDR_SZ + BATCH_SIZE);
	autofree struct collector_state *shared =
		aligned_alloc(_Alignof(struct collector_state), sizeof(*shared));
	int ring = memfd_create("ring", MFD_CLOEXEC);
	struct drain_source source = { memset(shared, 0, sizeof(*shared)),
				       { &ring, 1 },
				       RING_SIZE };
	struct namer namer = { name_function, name_site };
	struct event_sink sink = { count_entry };
	struct decoder decoder;
	struct drain *drain;

	assert_int_equal(ftruncate(ring, 2L * getpagesize() + 2L * RING_SIZE), 0);
	put_batch(ring, 0, BPF_RINGBUF_BUSY_BIT);
	put_batch(ring, 1, 0);
	assert_int_equal(pwrite(ring, &produced, sizeof(produced), getpagesize()),
			 sizeof(produced));
	decoder_init(&decoder, &namer, &sink, 0, 0);
	assert_int_equal(drain_create(&drain, &source, &decoder), 0);

	assert_true(drain_round(drain, 10) >= 0);
	assert_true(entries_by_slot[1] == 0 && entries_by_slot[2] == 1 && consumed(ring) == 0);
	put_batch(ring, 0, 0);
	assert_true(drain_round(drain, 20) >= 0);
	assert_true(entries_by_slot[1] == 1 && entries_by_slot[2] == 1 &&
		    consumed(ring) == produced);

	drain_destroy(drain);
	decoder_deinit(&decoder);
	close(ring);
}
