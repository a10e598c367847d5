/* Saves each root call that passes a test as a recording of its own, within a rate and a size. */
#include "monitor/keeper.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"

#define MINUTE (60 * NS_PER_SECOND)

/* The folder may hold other files, which are never touched. */
static int is_ours(const struct dirent *entry)
{
	return fnmatch("bpfgraph-????????T??????.?????????Z.bpfg", entry->d_name, 0) == 0;
}

/* Names sort by time. */
static void prune(const struct keeper *self)
{
	struct dirent **entries = NULL;
	uint64_t bytes = 0;

	for (int i = scandir(self->folder, &entries, is_ours, alphasort); i-- > 0;) {
		autofree char *path = must_format("%s/%s", self->folder, entries[i]->d_name);
		struct stat status;

		if (lstat(path, &status) == 0)
			bytes += MAX(status.st_size, status.st_blocks * S_BLKSIZE);
		if (bytes > self->most_bytes && unlink(path) < 0)
			notice_errno(errno, "cannot remove '%s'", path);
		free(entries[i]);
	}
	free(entries);
}

static char *new_path(const struct keeper *self)
{
	char stamp[32];
	struct timespec now;
	struct tm parts;

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%S", gmtime_r(&now.tv_sec, &parts));
	return must_format("%s/bpfgraph-%s.%09ldZ.bpfg", self->folder, stamp, now.tv_nsec);
}

static enum keep_outcome save(struct keeper *self, const struct held_event *events, size_t count)
{
	struct recorder_options options = self->recording;
	autofree char *path = new_path(self);
	struct recorder *recorder;
	int full = false;

	options.path = path;
	options.max_size = self->most_bytes;
	options.stop = &full;

	int error = recorder_create(&recorder, &options, &self->info);

	for (size_t i = 0; i < count && !error && !full; i++)
		recorder_put(recorder, &events[i].event);
	if (!error)
		recorder_put(recorder, &(struct event){ .kind = EVENT_END,
							.at = events[count - 1].event.at });
	if (recorder_destroy(recorder) || error || full) {
		unlink(path);
		return KEEP_FAILED;
	}
	prune(self);
	return KEEP_SAVED;
}

static void take_root(struct root_taker *taker, const struct held_event *events, size_t count)
{
	struct keeper *self = container_of(taker, struct keeper, taker);
	uint64_t now = clock_now(),
		 paid_until = MAX(self->paid_until, now) + MINUTE / self->per_minute;

	if (!count) {
		self->outcomes[KEEP_TOO_LONG]++;
	} else if (paid_until > now + MINUTE) {
		self->outcomes[KEEP_RATE_LIMITED]++;
	} else {
		self->paid_until = paid_until;
		self->outcomes[save(self, events, count)]++;
	}
}

int keeper_init(struct keeper *self, const struct root_test *test)
{
	autofree char *inside = must_format("%s/.", self->folder);

	if ((mkdir(self->folder, 0700) < 0 && errno != EEXIST) ||
	    faccessat(AT_FDCWD, inside, R_OK | W_OK | X_OK, AT_EACCESS) < 0)
		return fail_errno(errno, "cannot keep recordings in '%s'", self->folder);
	self->taker.take = take_root;
	self->roots = root_saver_create_for(test, &self->taker);
	prune(self);
	return 0;
}

void keeper_deinit(struct keeper *self)
{
	root_saver_destroy(self->roots);
	info_deinit(&self->info);
}
