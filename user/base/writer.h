/* Buffered output to a result file. The first error sticks, and later output is discarded. */
#pragma once

#include <sys/types.h>

#include "base/log.h"

#define WRITER_SIZE 65536
#define WRITER_PRIVATE 0600

struct writer {
	int fd;
	int error; /* a negative errno */
	int stop; /* set with `error`, or by whoever else finds that more output is of no use */
	const char *path; /* NULL for standard output */
	bool created;
	bool replaces; /* the file existed, so the first flush truncates it */
	bool started; /* it has been flushed */
	bool terminal;
	bool whole_lines; /* see writer_share() */
	char *at;
	char buffer[WRITER_SIZE];
};

/*
 * Opens `path`, or standard output for NULL and "-". An existing file is truncated only at the
 * first flush, so a run that fails to start leaves it whole. Refuses what claim_output() does.
 * `mode` is for a new file, but WRITER_PRIVATE also takes group and other access from an existing
 * one. Logs.
 */
int writer_create(struct writer **writer, const char *path, mode_t mode);

/* Flushes and closes; accepts NULL. Logs any error but a closed pipe, which is no failure. */
int writer_destroy(struct writer *writer);

/*
 * Says that a child process writes to our standard output and error. If this file is one of them,
 * each write then holds only whole lines, up to PIPE_BUF, so that the outputs do not mix.
 */
void writer_share(struct writer *writer);

void writer_flush(struct writer *writer);
/* The slow half of writer_reserve(). */
void writer_make_room(struct writer *writer, size_t size);

/* Returns room for `size` bytes, at most WRITER_SIZE. Store the end of what you wrote in `at`. */
static inline char *writer_reserve(struct writer *writer, size_t size)
{
	if (size > (size_t)(writer->buffer + WRITER_SIZE - writer->at))
		writer_make_room(writer, size);
	return writer->at;
}

void writer_put(struct writer *writer, const void *data, size_t size);
void writer_format(struct writer *writer, const char *format, ...) PRINTF(2);

static inline void writer_puts(struct writer *writer, const char *string)
{
	writer_put(writer, string, strlen(string));
}

/* Whether it writes to a terminal whose user has not set NO_COLOR. */
bool writer_takes_colour(const struct writer *writer);

/* Ignores SIGPIPE and SIGXFSZ, so that write() fails instead. Child processes inherit that. */
void writer_ignore_signals(void);
