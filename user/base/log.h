/* Messages on standard error. Control characters in them are replaced by '?'. */
#pragma once

#include "base/common.h"

extern bool log_verbose;

void notice(const char *format, ...) PRINTF(1);
/* Appends the meaning of `error`, an errno of either sign. */
void notice_errno(int error, const char *format, ...) PRINTF(2);
#define debug(...) (log_verbose ? notice(__VA_ARGS__) : (void)0)

/* After a delay, rewrites one line on a terminal, or elsewhere prints one every few seconds. */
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
