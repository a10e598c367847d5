/* Starts a thread beside the one that collects. */
#pragma once

#include <pthread.h>
#include <signal.h>

/* The thread blocks all signals, so they go to the one that collects. Returns a negative errno. */
static inline int thread_start(pthread_t *thread, void *(*body)(void *), void *context)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);

	int error = pthread_create(thread, NULL, body, context);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -error;
}
