/* Reading small files whole, and writing without short counts. */
#pragma once

#include <stddef.h>
#include <stdio.h>
#include <sys/types.h>
#include <unistd.h>

#include "base/alloc.h"

#define autoclose cleanup(close_indirect)
#define autofclose cleanup(fclose_indirect)

static inline void close_indirect(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void fclose_indirect(FILE **file)
{
	if (*file)
		fclose(*file);
}

/*
 * Returns the size, or a negative errno: -EFBIG past `limit` bytes. The caller frees `*contents`,
 * which ends in a NUL.
 */
ssize_t file_read(const char *path, size_t limit, char **contents);

/* Writes all of it. Returns 0 or a negative errno. */
int file_write(int fd, const void *data, size_t size);
