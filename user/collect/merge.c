/* Merges the batches of all slots into one stream in time order. */
#include "collect/merge.h"

static bool seq_before(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) < 0;
}

static void drop_first(struct slot_queue *queue)
{
	struct queued_batch *queued = queue->first;

	queue->first = queued->next;
	queued->done(queued);
}

static void destroy_queue(void *pointer)
{
	struct slot_queue *queue = pointer;

	while (queue->first)
		drop_first(queue);
	free(queue->history.readings);
	free(queue);
}

void merge_deinit(struct merge *self)
{
	map_deinit(&self->queues, destroy_queue);
	free(self->heap.at);
}

static uint64_t queue_key(uint32_t slot, uint32_t stream)
{
	return (uint64_t)stream << 32 | slot;
}

static bool is_decoded(const struct slot_queue *queue, uint32_t seq, uint32_t used)
{
	return seq_before(seq, queue->seq) || (seq == queue->seq && used <= queue->decoded);
}

bool merge_lacks(const struct merge *self, uint32_t slot, uint32_t stream, uint32_t seq,
		 uint32_t used)
{
	const struct slot_queue *queue = map_get(&self->queues, queue_key(slot, stream));

	if (!queue)
		return used;
	if (queue->first && queue->last->batch->seq == seq)
		return used > queue->last->batch->used;
	return used && !is_decoded(queue, seq, used);
}

void merge_add(struct merge *self, struct queued_batch *queued)
{
	const struct batch *batch = queued->batch;
	uint64_t key = queue_key(batch->slot, batch->stream);
	struct slot_queue *queue = map_get(&self->queues, key);

	if (!queue)
		map_put(&self->queues, key, queue = NEW(struct slot_queue));

	struct queued_batch **link = &queue->first;

	if (is_decoded(queue, batch->seq, batch->used)) {
		queued->done(queued);
		return;
	}
	if (!queue->first)
		*array_add(&self->heap) = queue;
	else if (seq_before(queue->last->batch->seq, batch->seq))
		link = &queue->last->next;
	else if (queue->recent && seq_before(queue->recent->batch->seq, batch->seq))
		link = &queue->recent->next;
	while (*link && seq_before((*link)->batch->seq, batch->seq))
		link = &(*link)->next;

	struct queued_batch *same = *link && (*link)->batch->seq == batch->seq ? *link : NULL;

	if (same && same->batch->used > batch->used) {
		queued->done(queued);
		return;
	}
	queued->next = same ? same->next : *link;
	*link = queue->recent = queued;
	if (!queued->next)
		queue->last = queued;
	if (same)
		same->done(same);
}

static uint32_t next_record(const struct slot_queue *queue)
{
	return queue->first->batch->seq == queue->seq ? queue->decoded : 0;
}

static void find_next_time(struct slot_queue *queue)
{
	queue->next_time =
		MAX(queue->history.time, queue->first->batch->records[next_record(queue)].value);
}

/* On a coarse clock, an interrupt that has begun must still end before its task goes on. */
static int rank(const struct slot_queue *queue)
{
	int level = queue->first->batch->level;

	return queue->history.depth ? -level : level;
}

static bool goes_before(const struct slot_queue *a, const struct slot_queue *b)
{
	return a->next_time != b->next_time ? a->next_time < b->next_time : rank(a) < rank(b);
}

static void sift_down(struct merge *self, size_t at)
{
	struct slot_queue **heap = self->heap.at, *queue = heap[at];

	for (size_t child; (child = 2 * at + 1) < self->heap.count; at = child) {
		child += child + 1 < self->heap.count && goes_before(heap[child + 1], heap[child]);
		if (!goes_before(heap[child], queue))
			break;
		heap[at] = heap[child];
	}
	heap[at] = queue;
}

void merge_run(struct merge *self, uint64_t until)
{
	struct slot_queue **heap = self->heap.at;

	for (size_t i = self->heap.count; i--;) {
		heap[i]->recent = NULL;
		find_next_time(heap[i]);
		sift_down(self, i);
	}
	while (self->heap.count && heap[0]->next_time <= until) {
		struct slot_queue *queue = heap[0];
		const struct batch *batch = queue->first->batch;
		uint64_t limit = until;

		for (size_t child = 1; child <= 2 && child < self->heap.count; child++)
			limit = MIN(limit, heap[child]->next_time - 1);
		queue->decoded = decoder_run(self->decoder, &queue->history, batch,
					     next_record(queue), limit);
		queue->seq = batch->seq;
		if (queue->decoded >= batch->used)
			drop_first(queue);
		if (queue->first)
			find_next_time(queue);
		else
			heap[0] = heap[--self->heap.count];
		if (self->heap.count)
			sift_down(self, 0);
	}
}
