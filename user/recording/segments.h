/* A flight recorder's stretches of a trace, and the recordings that are made of them. */
#pragma once

#include "recording/chunk_writer.h"

struct counted_chunk {
	struct chunk chunk;
	uint64_t calls;
};

struct chunk_list {
	ARRAY(struct counted_chunk);
	uint64_t size; /* in a file */
};

/* Compresses `raw`, and empties it. */
void chunk_list_add(struct chunk_list *list, struct chunk_writer *packer, enum chunk_kind kind,
		    struct bytes *raw, uint64_t calls);
void chunk_list_deinit(struct chunk_list *list);

/* It never changes once a snapshot has it. */
struct segment {
	struct chunk_list opening; /* the entries of the calls that were open as it began */
	struct chunk_list events;
	uint64_t start, end; /* times */
	_Atomic uint32_t users;
};

/* Frees it after its last user. */
void segment_release(struct segment *segment);

/* All that one recording is made of. Any thread may write it. */
struct snapshot {
	struct chunk_list names; /* with the info first */
	ARRAY(struct segment *) segments; /* one at least; it is a user of each */
	struct chunk_list closing; /* the losses that are known only in total */
	struct event end;
};

uint64_t snapshot_size(const struct snapshot *snapshot);

/* Leaves out the oldest segments if the file system lacks room for them. Logs. */
void snapshot_write(const struct snapshot *snapshot, struct chunk_writer *file);
void snapshot_deinit(struct snapshot *snapshot);
