/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Keeps one slot: matches entries and exits by stack address, and batches their records. The caller
 * has marked the slot's level busy.
 *
 * Several copies of a program may run for one call, and the kernel may skip any of them. So the
 * first to run does the work, and the others must see that it is done.
 *
 * Rare paths are global functions, which the verifier checks once rather than along every path.
 */
#pragma once

#include "hold.h"

#define RESUME_RECORDS (2 + RECORDS_FOR(MAX_FRAMES * sizeof(__u32)))
#define MOST_ARG_RECORDS (1 + RECORDS_FOR(MAX_ARG_WORDS * sizeof(__u64)))
#define MOST_STRING_RECORDS (STRING_ROOM / MAX_STRINGS)
#define MOST_STACK_RECORDS (1 + RECORDS_FOR(MAX_STACK_WORDS * sizeof(__u64)))
#define ENTRY_RECORDS 3 /* itself, DETAIL_SLEPT and DETAIL_SITE */
#define EXIT_ROOM 3

_Static_assert(RESUME_RECORDS + ENTRY_RECORDS + MOST_ARG_RECORDS + STRING_ROOM +
			       MOST_STACK_RECORDS + EXIT_ROOM <=
		       BATCH_RECORDS,
	       "the largest entry must fit behind the note of a dropped batch");

/* Between events, a batch always has EXIT_ROOM records free. An entry needs this many. */
static __always_inline __u32 entry_room(void)
{
	return ENTRY_RECORDS + EXIT_ROOM + (options.args ? MOST_ARG_RECORDS : 0) +
	       (options.strings ? STRING_ROOM : 0) + (options.stacks ? MOST_STACK_RECORDS : 0);
}

static __always_inline __u32 record_head(__u32 tag, __u32 kind)
{
	return (tag & -(1U << TAG_FUNCTION_SHIFT)) | kind << RECORD_KIND_SHIFT;
}

/* Completes a record that `size` bytes follow. Returns how many records that makes in all. */
static __always_inline __u32 end_payload(struct record *record, __u32 head, __u32 size)
{
	record->aux = size;
	record->head = head | RECORDS_FOR(size);
	return 1 + RECORDS_FOR(size);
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
__noinline int slot_flush(__u32 index)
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

	bool sent = (config.verdicts.holds && hold_batch(index)) ||
		    ring_send(batch, offsetof(struct batch, records) + used * sizeof(*records));

	batch->used = 0;
	smp_wmb();
	batch->seq++;
	smp_wmb();
	if (sent) {
		slot->low = depth;
		batch->calls_before = slot->calls;
		return 0;
	}

	__u32 payload = RECORDS_FOR(depth * sizeof(slot->tag[0]));

	/* The first record keeps its time, which is when the gap began. */
	records[0].aux = slot->low;
	records[0].head = record_head(0, RECORD_DROPPED);
	records[1].value = bpf_ktime_get_ns();
	records[1].aux = slot->calls;
	records[1].head = record_head(depth << TAG_FUNCTION_SHIFT, RECORD_RESUME) | payload;
	bpf_probe_read_kernel(&records[2], depth * sizeof(slot->tag[0]), slot->tag);
	smp_wmb();
	batch->used = 2 + payload;
	return 0;
}

/* The root in this slot is over. If it is not to be kept and is still held, nothing is sent. */
static __always_inline bool slot_settle(__u32 index, bool keep)
{
	struct slot *slot = slot_at(index);

	if (!slot || !config.verdicts.holds)
		return false;
	if (!keep && hold_discard(index)) {
		__sync_fetch_and_add(&this_cpu()->discarded,
				     slot->held_calls + (slot->calls - slot->batch.calls_before));
		slot->batch.used = 0;
		smp_wmb();
		slot->batch.seq++;
		slot->batch.calls_before = slot->calls;
		return false;
	}
	slot_flush(index);
	hold_release(index);
	slot->hold &= ~HOLD_UNSEEN;
	return true;
}

/* Appends a record that is neither entry nor exit. */
__noinline int slot_note(__u32 index, __u32 head, __u32 aux)
{
	struct slot *slot = slot_at(index);

	if (!slot)
		return 0;

	__u64 used = slot->batch.used;

	if (used >= BATCH_RECORDS || options.no_records)
		return 0;
	slot->batch.records[used] = (struct record){ bpf_ktime_get_ns(), aux, head };
	smp_wmb();
	slot->batch.used = used + 1;
	if (used + 1 > BATCH_RECORDS - EXIT_ROOM)
		slot_flush(index);
	/* A root that ends without its exit is for the agent to judge. */
	if (config.verdicts.holds && !slot->depth && slot->holder == index)
		slot_settle(index, true);
	return 0;
}

static __always_inline void slot_pop_to(struct slot *slot, __u32 depth)
{
	slot->depth = depth;
	if (depth < slot->low)
		slot->low = depth;
}

/* Forgets every open call; `why` is RECORD_UNWIND or RECORD_TASK_END. */
static __always_inline void slot_clear(struct slot *slot, __u32 index, enum record_kind why)
{
	slot->hidden = slot->rejected = slot->muted = 0;
	if (slot->depth) {
		slot_pop_to(slot, 0);
		slot_note(index, record_head(0, why), 0);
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
__noinline int slot_unwind(__u32 index, __u32 addr)
{
	struct slot *slot = slot_at(index);

	if (!slot)
		return 0;

	struct frame_search search = { slot, addr, slot->depth };

	bpf_loop(MAX_FRAMES, skip_ended_frame, &search, 0);
	if (search.depth != slot->depth) {
		slot_pop_to(slot, search.depth);
		slot_note(index, record_head(0, RECORD_UNWIND), search.depth);
	}
	return 0;
}

/* Whether `addr` lies beneath a hidden call. Any other address shows that the call is over. */
static __always_inline bool slot_hides(struct slot *slot, __u32 addr)
{
	if (!options.hiding || !slot->hidden)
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
static __always_inline bool slot_is_new_call(struct slot *slot, __u32 index, __u32 addr, __u32 tag)
{
	if (slot_hides(slot, addr))
		return false;

	__u64 top = slot->depth - 1;

	if (top >= MAX_FRAMES || is_beneath(addr, slot->addr[top]))
		return true;

	__u32 unsure = slot->tag[top] & TAG_EXIT_UNSURE, known = slot->tag[top] ^ unsure;

	/*
	 * A frame has the tag of the last copy that saw it, and copies run in rising order. So a
	 * higher copy at the same address is the same call, and any other is the next call.
	 */
	if (config.copies > 1 && slot->addr[top] == addr && is_same_function(tag, known) &&
	    tag > known) {
		/* Unless its exit was skipped. We cannot tell, so we count a possible loss. */
		if (unsure)
			__sync_fetch_and_add(&state.merged, 1);
		slot->tag[top] = tag | unsure;
		return false;
	}
	slot_unwind(index, addr);
	return true;
}

static __always_inline void slot_hide(struct slot *slot, __u32 addr)
{
	slot->hidden = addr + 1;
}

/* Makes room for an entry and its values. Returns false if the stack is full. */
static __always_inline bool slot_make_room(struct slot *slot, __u32 index, __u32 tag)
{
	if (slot->depth >= MAX_FRAMES) {
		/* No frame tells later copies of this call, so only the first counts it. */
		if (!(tag & TAG_COPY_MASK)) {
			slot->calls++;
			slot_note(index, record_head(tag, RECORD_TOO_DEEP), 0);
		}
		return false;
	}
	if (slot->batch.used > BATCH_RECORDS - entry_room())
		slot_flush(index);
	return true;
}

struct instant {
	__u64 time;
	__u64 slept; /* 0 without `sleep_time` */
};

static __always_inline struct instant read_clock(const struct slot *slot)
{
	if (!options.sleep_time)
		return (struct instant){ bpf_ktime_get_ns() };

	__u64 slept = slot->slept, time = bpf_ktime_get_ns();

	barrier();
	if (slept != slot->slept) /* preempted between the two reads */
		time = bpf_ktime_get_ns();
	return (struct instant){ time, slot->slept };
}

/* The time, which under `sleep_time` stands still while the task is switched out. */
static __always_inline __u64 task_clock(struct instant instant)
{
	return instant.time - instant.slept;
}

/* Puts the time in a record, and the time asleep in the next. */
static __always_inline struct instant write_times(struct slot *slot, struct record *record)
{
	struct instant now = read_clock(slot);

	record->value = now.time;
	if (options.sleep_time)
		record[1] = (struct record){ now.slept, 0, record_head(0, DETAIL_SLEPT) };
	return now;
}

static __always_inline __u32 time_records(void)
{
	return options.sleep_time ? 2 : 1;
}

static __always_inline void slot_open_frame(struct slot *slot, __u32 addr, __u32 tag)
{
	__u64 depth = slot->depth;

	if (depth >= MAX_FRAMES)
		return;
	slot->addr[depth] = addr;
	slot->tag[depth] = tag;
	smp_wmb();
	slot->depth = depth + 1;
	slot->calls++;
}

/*
 * Records an entry. The caller has written `details` records behind the time_records() of this one.
 *
 * The clock is read before the frame appears and after it has gone, so an interrupt that sees the
 * frame lies within its times.
 */
static __always_inline struct instant slot_push(struct slot *slot, __u32 addr, __u32 tag,
						__u32 head, __u32 site, __u32 details)
{
	__u64 used = slot->batch.used;

	if (used > BATCH_RECORDS - 2)
		return (struct instant){};

	struct record *record = &slot->batch.records[used];

	record->aux = site;
	record->head = head;

	struct instant now = write_times(slot, record);

	slot_open_frame(slot, addr, tag);
	slot->batch.used = used + time_records() + details;
	return now;
}

static __always_inline bool slot_top_is(const struct slot *slot, __u32 addr, __u32 tag)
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
static __always_inline enum exit_match slot_match_exit(struct slot *slot, __u32 index, __u32 addr,
						       __u32 tag)
{
	if (slot_hides(slot, addr) || (options.hiding && (tag & ROLE_HIDDEN)))
		return EXIT_HIDDEN;
	if (slot_top_is(slot, addr, tag))
		return EXIT_MATCHED;

	__u64 top = slot->depth - 1;

	if (top >= MAX_FRAMES || is_beneath(addr, slot->addr[top]))
		return EXIT_UNMATCHED;
	slot_unwind(index, addr - 1);
	if (slot_top_is(slot, addr, tag))
		return EXIT_MATCHED;
	slot_unwind(index, addr);
	return EXIT_UNMATCHED;
}

static __always_inline struct instant slot_pop(struct slot *slot, __u32 index, __u32 head,
					       __u64 retval)
{
	__u64 used = slot->batch.used;

	if (used > BATCH_RECORDS - EXIT_ROOM)
		return (struct instant){};

	struct record *record = &slot->batch.records[used];

	slot_pop_to(slot, slot->depth - 1);
	record->head = head;
	if (options.retval) {
		record[time_records()] =
			(struct record){ retval, 0, record_head(0, DETAIL_RETVAL) };
		used++;
	}

	struct instant now = write_times(slot, record);

	used += time_records();
	smp_wmb();
	slot->batch.used = used;
	if (used > BATCH_RECORDS - EXIT_ROOM)
		slot_flush(index);
	return now;
}
