/* Creates a recording's file safely, and appends chunks to it. */
#pragma once

#include "base/bytes.h"
#include "recording/format.h"

struct chunk_writer {
	const char *path;
	int fd; /* -1 until the first chunk */
	bool regular;
	uint64_t size;
	uint32_t chunks, event_chunks;
	int error; /* a negative errno, logged unless it is -EPIPE; nothing more is written */
	struct ZSTD_CCtx_s *compressor;
};

/* A compressed chunk. Free `packed.at`. */
struct chunk {
	enum chunk_kind kind;
	uint32_t raw_size;
	struct bytes packed;
};

/* Claims all that a recording at `path` would replace, for claims_release(). Logs. */
int chunk_writer_claim(const char *path, const void *owner);

/*
 * Checks that `path` can be written, and leaves it alone until the first chunk, so that a run which
 * fails to start costs nothing. Logs.
 */
int chunk_writer_init(struct chunk_writer *writer, const char *path);
/* Logs. */
int chunk_writer_deinit(struct chunk_writer *writer);

struct chunk chunk_pack(struct chunk_writer *writer, enum chunk_kind kind, const struct bytes *raw);
void chunk_write(struct chunk_writer *writer, const struct chunk *chunk, uint64_t calls_before);
/* `end` is the EVENT_END. */
void chunk_write_end(struct chunk_writer *writer, const struct event *end, uint64_t calls_before);

/* How much more may be written without filling the file system. */
uint64_t chunk_writer_free_space(const struct chunk_writer *writer);
