/* Writes a flight recorder's numbered snapshots, each from a thread, within a total size. */
#include "recording/snapshot_files.h"

#include <sys/stat.h>

#include "base/log.h"
#include "base/thread.h"

#define EXTENSION ".bpfg"
#define MOST_UNWRITTEN 4

struct snapshot_file {
	struct snapshot snapshot;
	char *path;
	uint64_t size;
	pthread_t thread;
	bool running;
	int error;
};

static void *write_file(void *argument)
{
	struct snapshot_file *self = argument;
	struct chunk_writer file;

	self->error = chunk_writer_init(&file, self->path);
	if (!self->error)
		snapshot_write(&self->snapshot, &file);
	self->error = chunk_writer_deinit(&file) ?: self->error;
	snapshot_deinit(&self->snapshot);
	if (!self->error)
		notice("wrote '%s'", self->path);
	return NULL;
}

static bool exists(const char *path)
{
	return lstat(path, &(struct stat){}) == 0;
}

static char *next_path(struct snapshot_files *self)
{
	size_t length = strlen(self->path), stem = length - MIN(length, strlen(EXTENSION));
	char *path = NULL;

	stem = strcmp(self->path + stem, EXTENSION) == 0 ? stem : length;
	do {
		free(path);
		path = must_format("%.*s-%" PRIu64 "%s", (int)stem, self->path, ++self->number,
				   self->path + stem);
	} while (exists(path));
	return path;
}

/* NULL if there is room. A file that the user has taken away no longer counts. */
static const char *find_obstacle(struct snapshot_files *self, uint64_t size)
{
	size_t unwritten = 0;

	array_each(each, &self->files) {
		struct snapshot_file *file = *each;

		file->running = file->running && pthread_tryjoin_np(file->thread, NULL) != 0;
		unwritten += file->running;
		size += file->size;
	}
	if (unwritten >= MOST_UNWRITTEN)
		return "the earlier ones are still being written";
	array_each(file, &self->files) {
		if (size > self->most_bytes && (*file)->size && !(*file)->running &&
		    !exists((*file)->path)) {
			size -= (*file)->size;
			(*file)->size = 0;
		}
	}
	return size > self->most_bytes ? "they have reached --max-size; move some away" : NULL;
}

void snapshot_files_add(struct snapshot_files *self, struct snapshot *snapshot)
{
	uint64_t size = snapshot_size(snapshot);
	const char *obstacle = find_obstacle(self, size);

	if (obstacle) {
		self->refused++;
		notice("no snapshot: %s", obstacle);
		snapshot_deinit(snapshot);
		return;
	}

	struct snapshot_file *file = *array_add(&self->files) =
		NEW_WITH(struct snapshot_file, *snapshot, next_path(self), size);

	file->running = thread_start(&file->thread, write_file, file) == 0;
	if (!file->running)
		write_file(file);
}

int snapshot_files_deinit(struct snapshot_files *self)
{
	int error = 0;

	array_each(file, &self->files) {
		if ((*file)->running)
			pthread_join((*file)->thread, NULL);
		error = error ?: (*file)->error;
		free((*file)->path);
		free(*file);
	}
	free(self->files.at);
	if (self->refused)
		notice("%" PRIu64 " snapshots were not written", self->refused);
	return error;
}
