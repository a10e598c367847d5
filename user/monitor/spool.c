/* Writes recordings from a thread of its own: calls are often slow because the disk is. */
#include "monitor/spool.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"

#define MOST_UNWRITTEN (32 << 20)
#define LAST_WAIT_SECONDS 5

struct jobs {
	ARRAY(struct kept_file);
};

struct spool {
	struct folder folder; /* the thread's own */
	pthread_t thread;
	pthread_mutex_t lock; /* of the rest; never held while the disk is waited for */
	pthread_cond_t news;
	struct jobs waiting;
	size_t unwritten; /* bytes */
	struct spool_totals totals;
	bool closing;
};

/* Call it with the lock held. */
static void finish(struct spool *self, const struct kept_file *job, bool saved)
{
	if (!job->replaces)
		++*(saved ? &self->totals.saved : &self->totals.failed);
	self->unwritten -= job->size;
	free(job->name);
	free(job->data);
}

/* Empty only at the end. */
static struct jobs await_jobs(struct spool *self)
{
	pthread_mutex_lock(&self->lock);
	while (!self->waiting.count && !self->closing)
		pthread_cond_wait(&self->news, &self->lock);

	struct jobs jobs = self->waiting;

	self->waiting = (struct jobs){};
	pthread_mutex_unlock(&self->lock);
	return jobs;
}

static void *write_jobs(void *context)
{
	struct spool *self = context;

	folder_prune(&self->folder);
	for (struct jobs jobs; (jobs = await_jobs(self)).count; free(jobs.at)) {
		array_each(job, &jobs) {
			int error = folder_store(&self->folder, job);

			pthread_mutex_lock(&self->lock);
			finish(self, job, !error);
			pthread_mutex_unlock(&self->lock);
		}
		folder_prune(&self->folder);
	}
	return NULL;
}

static void release(struct spool *self)
{
	folder_deinit(&self->folder);
	free((char *)self->folder.path);
	free(self);
}

int spool_create(struct spool **out, const char *path, uint64_t most_bytes)
{
	struct spool *self = NEW(struct spool);

	*self = (struct spool){ .folder = { must_strdup(path), most_bytes },
				.lock = PTHREAD_MUTEX_INITIALIZER,
				.news = PTHREAD_COND_INITIALIZER };

	int error = folder_open(&self->folder);

	if (!error && (error = thread_start(&self->thread, write_jobs, self)))
		notice_errno(error, "cannot start the thread that saves recordings");
	if (error)
		release(self);
	else
		*out = self;
	return error;
}

void spool_destroy(struct spool *self)
{
	if (!self)
		return;

	struct timespec deadline = clock_timespec(clock_now() + LAST_WAIT_SECONDS * NS_PER_SECOND);

	pthread_mutex_lock(&self->lock);
	self->closing = true;
	pthread_cond_signal(&self->news);
	pthread_mutex_unlock(&self->lock);
	/* If the thread is stuck, it keeps its memory until the process ends. */
	if (pthread_clockjoin_np(self->thread, NULL, CLOCK_MONOTONIC, &deadline) == 0)
		release(self);
	else
		notice("the last recordings are not saved: '%s' has not taken them in %d seconds",
		       self->folder.path, LAST_WAIT_SECONDS);
}

void spool_add(struct spool *self, const struct kept_file *file)
{
	pthread_mutex_lock(&self->lock);
	self->unwritten += file->size;
	if (self->unwritten > MOST_UNWRITTEN && self->unwritten > file->size)
		finish(self, file, false);
	else
		*array_add(&self->waiting) = *file;
	pthread_cond_signal(&self->news);
	pthread_mutex_unlock(&self->lock);
}

struct spool_totals spool_totals(struct spool *self)
{
	pthread_mutex_lock(&self->lock);

	struct spool_totals totals = self->totals;

	pthread_mutex_unlock(&self->lock);
	return totals;
}
