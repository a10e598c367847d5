/* Small operations on files. */
#pragma once

#include <sys/stat.h>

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

/* Whether descriptor `fd` leads to the file that `status` describes. */
bool file_is_open_as(const struct stat *status, int fd);

/*
 * If `path` is the file of standard output or error, returns a copy of that descriptor; else -1.
 * A second open() would have its own offset and no O_APPEND, and overwrite the other's output.
 */
int file_share_standard(const char *path);

/* Takes all access to a regular file from its group and from others. Logs. */
int file_make_private(int fd, const char *path);
