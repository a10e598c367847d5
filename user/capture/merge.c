/* Merges the batches of all slots into one stream in time order. */
#include "capture/merge.h"

#include <sys/param.h>

static bool seq_before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

static void drop_first(struct merge_lane *lane)
{
	struct queued_batch *queued = lane->first;

	lane->first = queued->next;
	queued->done(queued);
}

void merge_deinit(struct merge *self)
{
	array_each(lane, &self->lanes) {
		while (*lane && (*lane)->first)
			drop_first(*lane);
		free(*lane);
	}
	free(self->lanes.at);
	free(self->heap.at);
}

static bool is_decoded(const struct merge_lane *lane, uint32_t seq, uint32_t used)
{
	return seq_before(seq, lane->seq) || (seq == lane->seq && used <= lane->decoded);
}

bool merge_lacks(const struct merge *self, uint32_t slot, uint32_t seq, uint32_t used)
{
	const struct merge_lane *lane = slot < self->lanes.count ? self->lanes.at[slot] : NULL;

	if (!lane)
		return used;
	if (lane->first && lane->last->batch->seq == seq)
		return used > lane->last->batch->used;
	return used && !is_decoded(lane, seq, used);
}

void merge_add(struct merge *self, struct queued_batch *queued)
{
	const struct batch *batch = queued->batch;
	struct merge_lane **place = array_item(&self->lanes, batch->slot);
	struct merge_lane *lane = *place = *place ?: NEW(struct merge_lane);
	struct queued_batch **link = &lane->first;

	if (is_decoded(lane, batch->seq, batch->used)) {
		queued->done(queued);
		return;
	}
	if (!lane->first)
		*array_add(&self->heap) = lane;
	else if (seq_before(lane->last->batch->seq, batch->seq))
		link = &lane->last->next;
	else if (lane->recent && seq_before(lane->recent->batch->seq, batch->seq))
		link = &lane->recent->next;
	while (*link && seq_before((*link)->batch->seq, batch->seq))
		link = &(*link)->next;

	struct queued_batch *same = *link && (*link)->batch->seq == batch->seq ? *link : NULL;

	if (same && same->batch->used > batch->used) {
		queued->done(queued);
		return;
	}
	queued->next = same ? same->next : *link;
	*link = lane->recent = queued;
	if (!queued->next)
		lane->last = queued;
	if (same)
		same->done(same);
}

static uint32_t next_record(const struct merge_lane *lane)
{
	return lane->first->batch->seq == lane->seq ? lane->decoded : 0;
}

static void find_next_time(struct merge_lane *lane)
{
	lane->next_time =
		MAX(lane->history.time, lane->first->batch->records[next_record(lane)].value);
}

/* On a coarse clock, an interrupt that has begun must still end before its task goes on. */
static int rank(const struct merge_lane *lane)
{
	int level = lane->first->batch->lane;

	return lane->history.depth ? -level : level;
}

static bool goes_before(const struct merge_lane *a, const struct merge_lane *b)
{
	return a->next_time != b->next_time ? a->next_time < b->next_time : rank(a) < rank(b);
}

static void sift_down(struct merge *self, size_t at)
{
	struct merge_lane **heap = self->heap.at, *lane = heap[at];

	for (size_t child; (child = 2 * at + 1) < self->heap.count; at = child) {
		child += child + 1 < self->heap.count && goes_before(heap[child + 1], heap[child]);
		if (!goes_before(heap[child], lane))
			break;
		heap[at] = heap[child];
	}
	heap[at] = lane;
}

void merge_run(struct merge *self, uint64_t until)
{
	struct merge_lane **heap = self->heap.at;

	for (size_t i = self->heap.count; i--;) {
		heap[i]->recent = NULL;
		find_next_time(heap[i]);
		sift_down(self, i);
	}
	while (self->heap.count && heap[0]->next_time <= until) {
		struct merge_lane *lane = heap[0];
		const struct batch *batch = lane->first->batch;
		uint64_t limit = until;

		for (size_t child = 1; child <= 2 && child < self->heap.count; child++)
			limit = MIN(limit, heap[child]->next_time - 1);
		lane->decoded =
			decoder_run(self->decoder, &lane->history, batch, next_record(lane), limit);
		lane->seq = batch->seq;
		if (lane->decoded >= batch->used)
			drop_first(lane);
		if (lane->first)
			find_next_time(lane);
		else
			heap[0] = heap[--self->heap.count];
		if (self->heap.count)
			sift_down(self, 0);
	}
}
