/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * One lane: matches entries and exits by stack address, and batches their records.
 *
 * Every step is idempotent across the copies of a program, any of which the kernel may skip. The
 * caller has marked the lane busy. The unit tests compile this file for the host, so it uses only
 * `config`, `state`, slot_at(), ring_send() and a few BPF helpers.
 *
 * Rare paths are global functions, which the verifier checks once rather than along every path.
 */
#pragma once

#include "abi.h"

#define ordered() asm volatile("" ::: "memory")

#define RESUME_RECORDS (2 + RECORDS_FOR(MAX_FRAMES * sizeof(__u32)))
#define MOST_ARG_RECORDS (1 + RECORDS_FOR(MAX_ARG_WORDS * sizeof(__u64)))
#define MOST_STRING_RECORDS (1 + RECORDS_FOR(STRING_SIZE))
#define MOST_STACK_RECORDS (1 + RECORDS_FOR(MAX_STACK_WORDS * sizeof(__u64)))
#define EXIT_ROOM 3

_Static_assert(RESUME_RECORDS + 2 + MOST_ARG_RECORDS + MAX_STRINGS * MOST_STRING_RECORDS +
			       MOST_STACK_RECORDS + EXIT_ROOM <=
		       BATCH_RECORDS,
	       "the largest entry must fit behind the note of a dropped batch");

/* Between events, a batch always has EXIT_ROOM records free. An entry needs this many. */
static __always_inline __u32 entry_room(void)
{
	return 2 + EXIT_ROOM + (config.args ? MOST_ARG_RECORDS : 0) +
	       (config.strings ? MAX_STRINGS * MOST_STRING_RECORDS : 0) +
	       (config.stacks ? MOST_STACK_RECORDS : 0);
}

static __always_inline __u32 record_head(__u32 tag, enum record_kind kind)
{
	return (tag & -(1U << TAG_FUNCTION_SHIFT)) | kind << RECORD_KIND_SHIFT;
}

/* Stacks grow down. An address on another stack counts as beneath, so it never pops a frame. */
static __always_inline bool is_beneath(__u32 addr, __u32 frame)
{
	return addr - frame >= config.stack_size;
}

static __always_inline bool is_same_function(__u32 tag, __u32 other)
{
	return (tag ^ other) <= TAG_COPY_MASK;
}

/* Sends the batch. If the ring is full, leaves in its place what the agent needs to catch up. */
__noinline int lane_flush(__u32 index)
{
	struct slot *slot = slot_at(index);

	if (!slot)
		return 0;

	struct batch *batch = &slot->batch;
	struct record *records = batch->records;
	__u64 used = batch->used;
	__u64 depth = slot->depth;

	if (used == 0 || used > BATCH_RECORDS || depth > MAX_FRAMES)
		return 0;

	bool sent = ring_send(batch, offsetof(struct batch, records) + used * sizeof(*records));

	batch->used = 0;
	ordered();
	batch->seq++;
	ordered();
	if (sent) {
		slot->low = depth;
		return 0;
	}

	/* The first record keeps its time, which is when the gap began. */
	records[0].aux = slot->low;
	records[0].head = record_head(0, RECORD_DROPPED);
	records[1].value = bpf_ktime_get_ns();
	records[1].aux = slot->calls;
	records[1].head = record_head(depth << TAG_FUNCTION_SHIFT, RECORD_RESUME);
	bpf_probe_read_kernel(&records[2], depth * sizeof(slot->tag[0]), slot->tag);
	ordered();
	batch->used = 2 + RECORDS_FOR(depth * sizeof(slot->tag[0]));
	return 0;
}

/* Appends a record that is neither entry nor exit. */
__noinline int lane_note(__u32 index, __u32 head, __u32 aux)
{
	struct slot *slot = slot_at(index);

	if (!slot)
		return 0;

	__u64 used = slot->batch.used;

	if (used >= BATCH_RECORDS || config.buckets.count)
		return 0;
	slot->batch.records[used] = (struct record){ bpf_ktime_get_ns(), aux, head };
	ordered();
	slot->batch.used = used + 1;
	if (used + 1 > BATCH_RECORDS - EXIT_ROOM)
		lane_flush(index);
	return 0;
}

static __always_inline void lane_pop_to(struct slot *slot, __u32 depth)
{
	slot->depth = depth;
	if (depth < slot->low)
		slot->low = depth;
}

/* Forgets every open call; `why` is RECORD_UNWIND or RECORD_TASK_END. */
static __always_inline void lane_clear(struct slot *slot, __u32 index, enum record_kind why)
{
	slot->hidden = 0;
	if (slot->depth) {
		lane_pop_to(slot, 0);
		lane_note(index, record_head(0, why), 0);
	}
}

struct frame_search {
	const struct slot *slot;
	__u32 addr;
	__u32 depth;
};

static long skip_ended_frame(__u32 round, struct frame_search *search)
{
	__u64 top = search->depth - 1;

	(void)round;
	if (top >= MAX_FRAMES || is_beneath(search->addr, search->slot->addr[top]))
		return 1;
	search->depth = top;
	return 0;
}

/* The stack is in use at `addr`, so the frames there and below it ended without an exit. */
__noinline int lane_unwind(__u32 index, __u32 addr)
{
	struct slot *slot = slot_at(index);

	if (!slot)
		return 0;

	struct frame_search search = { slot, addr, slot->depth };

	bpf_loop(MAX_FRAMES, skip_ended_frame, &search, 0);
	if (search.depth != slot->depth) {
		lane_pop_to(slot, search.depth);
		lane_note(index, record_head(0, RECORD_UNWIND), search.depth);
	}
	return 0;
}

/* Whether `addr` lies beneath a hidden call. Any other address shows that the call is over. */
static __always_inline bool lane_hides(struct slot *slot, __u32 addr)
{
	if (!config.hiding || !slot->hidden)
		return false;
	if (is_beneath(addr, slot->hidden - 1))
		return true;
	slot->hidden = 0;
	return false;
}

/*
 * Makes the frames agree with a call at `addr`. Returns false if the call is hidden, or if an
 * earlier copy has recorded it.
 */
static __always_inline bool lane_is_new_call(struct slot *slot, __u32 index, __u32 addr, __u32 tag)
{
	if (lane_hides(slot, addr))
		return false;

	__u64 top = slot->depth - 1;

	if (top >= MAX_FRAMES || is_beneath(addr, slot->addr[top]))
		return true;

	__u32 doubted = slot->tag[top] & TAG_DOUBTED, known = slot->tag[top] ^ doubted;

	/* Successive calls share an address; only within one call do the copies count upward. */
	if (config.copies > 1 && slot->addr[top] == addr && is_same_function(tag, known) &&
	    tag > known) {
		/* If its exit may have been missed, better to lose a call than to invent one. */
		if (doubted)
			__sync_fetch_and_add(&state.merged, 1);
		slot->tag[top] = tag | doubted;
		return false;
	}
	lane_unwind(index, addr);
	return true;
}

static __always_inline void lane_hide(struct slot *slot, __u32 addr)
{
	slot->hidden = addr + 1;
}

/* Makes room for an entry and its values. Returns false if the stack is full. */
static __always_inline bool lane_make_room(struct slot *slot, __u32 index, __u32 tag)
{
	if (slot->depth >= MAX_FRAMES) {
		/* With no frame to leave a mark in, only one copy can count the call. */
		if (!(tag & TAG_COPY_MASK)) {
			slot->calls++;
			lane_note(index, record_head(tag, RECORD_TOO_DEEP), 0);
		}
		return false;
	}
	if (slot->batch.used > BATCH_RECORDS - entry_room())
		lane_flush(index);
	return true;
}

/* Stamps a record with the time, and the next with the time asleep. Returns how many it wrote. */
static __always_inline __u32 lane_stamp(struct slot *slot, struct record *record)
{
	if (!config.sleep_time) {
		record->value = bpf_ktime_get_ns();
		return 1;
	}

	__u64 slept = slot->slept;

	record->value = bpf_ktime_get_ns();
	ordered();
	if (slept != slot->slept) /* preempted between the two reads */
		record->value = bpf_ktime_get_ns();
	record[1] = (struct record){ slot->slept, 0, record_head(0, RECORD_SLEPT) };
	return 2;
}

static __always_inline __u32 stamp_records(void)
{
	return config.sleep_time ? 2 : 1;
}

/*
 * Opens a frame. `values` counts the records that the caller has put behind the stamp_records()
 * which this function fills.
 *
 * The clock is read before the frame appears and after it has gone, so an interrupt that sees the
 * frame lies within its times.
 */
static __always_inline void lane_push(struct slot *slot, __u32 addr, __u32 tag, __u32 head,
				      __u32 site, __u32 values)
{
	__u64 used = slot->batch.used;

	if (used > BATCH_RECORDS - 2)
		return;

	struct record *record = &slot->batch.records[used];

	record->aux = site;
	record->head = head;
	used += values;
	used += lane_stamp(slot, record);

	__u64 depth = slot->depth;

	if (depth >= MAX_FRAMES)
		return;
	slot->addr[depth] = addr;
	slot->tag[depth] = tag;
	ordered();
	slot->depth = depth + 1;
	slot->calls++;
	slot->batch.used = used;
}

static __always_inline bool lane_top_is(const struct slot *slot, __u32 addr, __u32 tag)
{
	__u64 top = slot->depth - 1;

	return top < MAX_FRAMES && slot->addr[top] == addr && is_same_function(tag, slot->tag[top]);
}

enum exit_match {
	EXIT_MATCHED, /* the top frame is this call */
	EXIT_UNMATCHED, /* an earlier copy closed the call, or its entry was never recorded */
	EXIT_HIDDEN,
};

/* Makes the frames agree with a return at `addr`. */
static __always_inline enum exit_match lane_match_exit(struct slot *slot, __u32 index, __u32 addr,
						       __u32 tag)
{
	if (lane_hides(slot, addr) || (config.hiding && (tag & TAG_HIDE)))
		return EXIT_HIDDEN;
	if (lane_top_is(slot, addr, tag))
		return EXIT_MATCHED;

	__u64 top = slot->depth - 1;

	if (top >= MAX_FRAMES || is_beneath(addr, slot->addr[top]))
		return EXIT_UNMATCHED;
	lane_unwind(index, addr - 1);
	if (lane_top_is(slot, addr, tag))
		return EXIT_MATCHED;
	lane_unwind(index, addr);
	return EXIT_UNMATCHED;
}

static __always_inline void lane_pop(struct slot *slot, __u32 index, __u32 head, __u64 retval)
{
	__u64 used = slot->batch.used;

	if (used > BATCH_RECORDS - EXIT_ROOM)
		return;

	struct record *record = &slot->batch.records[used];

	lane_pop_to(slot, slot->depth - 1);
	record->head = head;
	if (config.retval) {
		record[stamp_records()] =
			(struct record){ retval, 0, record_head(0, RECORD_RETVAL) };
		used++;
	}
	used += lane_stamp(slot, record);
	ordered();
	slot->batch.used = used;
	if (used > BATCH_RECORDS - EXIT_ROOM)
		lane_flush(index);
}
