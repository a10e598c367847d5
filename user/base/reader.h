/* Buffered input from a file or pipe, with as much look-ahead as the caller asks for. */
#pragma once

#include <signal.h>

#include "base/common.h"

struct reader {
	int fd;
	const char *name; /* for messages */
	char *buffer;
	size_t capacity;
	char *at, *end; /* what has been read and not yet taken; take by advancing `at` */
	uint64_t position; /* of `end` in the file */
	uint64_t size; /* of a regular file; else 0 */
	bool ended;
	bool handles_sigint;
	struct sigaction old_sigint;
	int error; /* a negative errno, which has been logged */
};

/* "-" is standard input. Ctrl-C ends a pipe or device. Logs. Always call reader_deinit(). */
int reader_init(struct reader *reader, const char *path);
void reader_deinit(struct reader *reader);

static inline size_t reader_available(const struct reader *reader)
{
	return reader->end - reader->at;
}

static inline uint64_t reader_offset(const struct reader *reader)
{
	return reader->position - reader_available(reader);
}

/* Reads once more, which may move the buffer. Returns false at the end. */
bool reader_more(struct reader *reader);

/* Reads until `size` bytes are available. Returns false if the file ends first. */
bool reader_need(struct reader *reader, size_t size);

/* Whether reader_more() would still be waiting after this many milliseconds. */
bool reader_is_idle(const struct reader *reader, int milliseconds);

/* The rest of a pipe is first copied to a temporary file; what was taken before reads as zeroes. */
bool reader_seek(struct reader *reader, uint64_t offset);

/* Says how far the reading has come, if standard error is a terminal. */
void reader_show_progress(const struct reader *reader);
