/* Time is kept in nanoseconds everywhere. */
#pragma once

#include <time.h>

#include "base/common.h"

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static inline struct timespec clock_timespec(uint64_t time)
{
	return (struct timespec){ (time_t)(time / NS_PER_SECOND), (long)(time % NS_PER_SECOND) };
}

/* A signal ends it early. */
static inline void clock_sleep(uint64_t time)
{
	struct timespec span = clock_timespec(time);

	nanosleep(&span, NULL);
}
