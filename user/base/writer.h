/* Buffered output to a result file. The first error sticks, and later output is discarded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/types.h>

#include "base/log.h"

#define WRITER_SIZE 65536

struct writer {
	int fd;
	int error; /* a negative errno */
	int stop; /* set with `error`, or by whoever else finds that more output is of no use */
	const char *path; /* NULL for standard output */
	bool created;
	bool started;
	bool terminal;
	char *at;
	char buffer[WRITER_SIZE];
};

/*
 * Opens `path`, or standard output for NULL and "-". What the file holds stays until the first
 * flush, so a run that fails to start costs nothing. Logs.
 */
int writer_create(struct writer **writer, const char *path, mode_t mode);

/* Flushes and closes; accepts NULL. Logs any error but a closed pipe, which is no failure. */
int writer_destroy(struct writer *writer);

void writer_flush(struct writer *writer);

/* Returns room for `size` bytes, at most WRITER_SIZE. Store the end of what you wrote in `at`. */
static inline char *writer_reserve(struct writer *writer, size_t size)
{
	if (size > (size_t)(writer->buffer + WRITER_SIZE - writer->at))
		writer_flush(writer);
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

/* Makes a closed pipe or a file size limit an error, where it was a signal. Children inherit that.
 */
void writer_ignore_signals(void);
