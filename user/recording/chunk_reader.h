/* Finds a recording's intact chunks, whatever lies between them. */
#pragma once

#include "base/bytes.h"
#include "base/reader.h"
#include "recording/format.h"

struct chunk_reader {
	struct reader *input;
	struct ZSTD_DCtx_s *decompressor;
	struct chunk_header header; /* of the current chunk */
	uint64_t offset; /* of the current chunk in the file */
	uint64_t searched; /* the end of the last damaged chunk */
	struct bytes raw;
};

/* Whether the input is a recording, even a damaged one, rather than text. */
bool is_recording(struct reader *input);

/* Fails only for a newer major version. Logs. */
int chunk_reader_init(struct chunk_reader *reader, struct reader *input);
void chunk_reader_deinit(struct chunk_reader *reader);

/*
 * Moves to the next chunk whose checksums hold. Returns 1, 0 at the end of the file, or a negative
 * errno, which has been logged.
 */
int chunk_next(struct chunk_reader *reader);

/* The current chunk's contents, until the next call; `bad` if it does not decompress. */
struct cursor chunk_contents(struct chunk_reader *reader);

/* Makes the current chunk unread again, and the input seekable from there. */
bool chunk_put_back(struct chunk_reader *reader);
