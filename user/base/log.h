/* Messages on standard error. Whatever text they quote reaches the terminal as text. */
#pragma once

#include <errno.h>
#include <stdbool.h>

#define PRINTF(n) __attribute__((format(printf, n, (n) + 1)))

extern bool log_verbose;

void notice(const char *format, ...) PRINTF(1);
/* Appends the meaning of `error`, an errno of either sign. */
void notice_errno(int error, const char *format, ...) PRINTF(2);
/* Only under --verbose. */
void debug(const char *format, ...) PRINTF(1);

/* Rewrites one line on a terminal; elsewhere prints a line every few seconds. Quick work shows
 * none. */
void progress(const char *format, ...) PRINTF(1);
void progress_end(void);

static inline int negative_errno(int error)
{
	if (error == 0)
		return -EIO;
	return error < 0 ? error : -error;
}

/* Both print a message and give `error` as a negative errno. */
#define fail(error, ...) (notice(__VA_ARGS__), -(error))
#define fail_errno(error, ...)                       \
	({                                           \
		int failure = negative_errno(error); \
		notice_errno(failure, __VA_ARGS__);  \
		failure;                             \
	})
