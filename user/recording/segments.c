/* Keeps compressed stretches of a trace, and writes a recording from some of them. */
#include "recording/segments.h"

#include "base/log.h"

#define ROOM_FOR_THE_END 256

void chunk_list_add(struct chunk_list *self, struct chunk_writer *packer, enum chunk_kind kind,
		    struct bytes *raw, uint64_t calls)
{
	struct chunk chunk = chunk_pack(packer, kind, raw);
	autofree uint8_t *roomy = chunk.packed.at;
	size_t size = chunk.packed.count;

	chunk.packed = (struct bytes){ must_copy(roomy, size ?: 1), size, size };
	*array_add(self) = (struct counted_chunk){ chunk, calls };
	self->size += sizeof(struct chunk_header) + size;
	raw->count = 0;
}

void chunk_list_deinit(struct chunk_list *self)
{
	array_each(each, self)
		free(each->chunk.packed.at);
	free(self->at);
}

void segment_release(struct segment *self)
{
	if (--self->users)
		return;
	chunk_list_deinit(&self->opening);
	chunk_list_deinit(&self->events);
	free(self);
}

/* As in any recording, the names stand again at the end. */
static uint64_t size_from(const struct snapshot *self, size_t first)
{
	uint64_t size = 2 * self->names.size + self->segments.at[first]->opening.size +
			self->closing.size + ROOM_FOR_THE_END;

	for (size_t i = first; i < self->segments.count; i++)
		size += self->segments.at[i]->events.size;
	return size;
}

uint64_t snapshot_size(const struct snapshot *self)
{
	return size_from(self, 0);
}

static void write_list(struct chunk_writer *file, const struct chunk_list *list, uint64_t *calls)
{
	array_each(each, list) {
		chunk_write(file, &each->chunk, *calls);
		*calls += each->calls;
	}
}

void snapshot_write(const struct snapshot *self, struct chunk_writer *file)
{
	uint64_t calls = 0;
	size_t first = 0;

	write_list(file, &self->names, &calls);
	for (uint64_t room = chunk_writer_free_space(file);
	     first + 1 < self->segments.count && size_from(self, first) > room;)
		first++;
	if (first)
		notice("the file system of '%s' is nearly full, so it has only the last %" PRIu64
		       " ms",
		       file->path,
		       time_between(self->segments.at[first]->start, self->end.at.time) /
			       NS_PER_MS);
	write_list(file, &self->segments.at[first]->opening, &calls);
	for (size_t i = first; i < self->segments.count; i++)
		write_list(file, &self->segments.at[i]->events, &calls);
	write_list(file, &self->closing, &calls);
	write_list(file, &self->names, &calls);
	chunk_write_end(file, &self->end, calls);
}

void snapshot_deinit(struct snapshot *self)
{
	chunk_list_deinit(&self->names);
	chunk_list_deinit(&self->closing);
	array_each(segment, &self->segments)
		segment_release(*segment);
	free(self->segments.at);
}
