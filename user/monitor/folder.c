/* The folder of kept recordings, within a size that containers share. */
#include "monitor/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <time.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "recording/chunk_writer.h"

/* Tells a later run whose recording this is, where the file system has attributes. */
#define OWNER_ATTRIBUTE "user.bpfgraph.container"
/* A container with less than 1/32 of the folder loses recordings only by age. */
#define SMALL_FRACTION 32

/* One container's recordings. */
struct container_files {
	ARRAY(size_t) files; /* oldest first */
	size_t removed;
	uint64_t bytes;
};

struct listed_file {
	char *path; /* NULL once removed */
	uint64_t bytes;
	struct container_files *container;
};

struct listing {
	ARRAY(struct listed_file) files; /* oldest first */
	struct map containers; /* by owner */
	uint64_t bytes;
};

int folder_open(const struct folder *self)
{
	autofree char *inside = must_format("%s/.", self->path);

	if ((mkdir(self->path, 0700) < 0 && errno != EEXIST) ||
	    faccessat(AT_FDCWD, inside, R_OK | W_OK | X_OK, AT_EACCESS) < 0)
		return fail_errno(errno, "cannot keep recordings in '%s'", self->path);
	return 0;
}

void folder_deinit(struct folder *self)
{
	map_deinit(&self->owners, free);
}

char *folder_new_name(void)
{
	char date[32];
	struct timespec now;
	struct tm parts;

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(date, sizeof(date), "%Y%m%dT%H%M%S", gmtime_r(&now.tv_sec, &parts));
	return must_format("bpfgraph-%s.%09ldZ.bpfg", date, now.tv_nsec);
}

/* The folder may hold other files, which are never touched. A dot marks one left half written. */
static int is_ours(const struct dirent *entry)
{
	return fnmatch("bpfgraph-????????T??????.?????????Z.bpfg",
		       entry->d_name + (entry->d_name[0] == '.'), 0) == 0;
}

static void note_owner(struct map *owners, const char *name, uint64_t owner)
{
	uint64_t key = text_hash(name, strlen(name));
	uint64_t *noted = map_get(owners, key) ?: NEW(uint64_t);

	*noted = owner;
	map_put(owners, key, noted);
}

/* Recordings whose container is unknown count as those of one. */
static uint64_t owner_of(const struct folder *self, const char *name, const char *path)
{
	const uint64_t *known = map_get(&self->owners, text_hash(name, strlen(name)));
	uint64_t owner;

	if (known)
		return *known;
	return lgetxattr(path, OWNER_ATTRIBUTE, &owner, sizeof(owner)) == sizeof(owner) ? owner : 0;
}

static int write_file(const char *path, const struct kept_file *file)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;

	uint64_t room =
		chunk_writer_free_space(&(struct chunk_writer){ .fd = fd, .regular = true });
	int error = file->size > room ? -ENOSPC : file_write(fd, file->data, file->size);

	fsetxattr(fd, OWNER_ATTRIBUTE, &file->owner, sizeof(file->owner), 0);
	return close(fd) < 0 && !error ? -errno : error;
}

int folder_store(struct folder *self, const struct kept_file *file)
{
	autofree char *draft = must_format("%s/.%s", self->path, file->name);
	autofree char *path = must_format("%s/%s", self->path, file->name);
	int error = write_file(draft, file);

	if (!error && rename(draft, path) < 0)
		error = -errno;
	if (error) {
		unlink(draft);
		return fail_errno(error, "cannot save '%s'", path);
	}
	note_owner(&self->owners, file->name, file->owner);
	return 0;
}

static void add_file(struct listing *listing, char *path, uint64_t bytes, uint64_t owner)
{
	struct container_files *container =
		map_get(&listing->containers, owner) ?: NEW(struct container_files);

	map_put(&listing->containers, owner, container);
	*array_add(&container->files) = listing->files.count;
	*array_add(&listing->files) = (struct listed_file){ path, bytes, container };
	container->bytes += bytes;
	listing->bytes += bytes;
}

/* The folder is read afresh, since its user may have taken recordings away. Names sort by time. */
static void list_files(struct folder *self, struct listing *listing)
{
	struct dirent **entries = NULL;
	int count = scandir(self->path, &entries, is_ours, alphasort);
	struct map owners = {};

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		char *path = must_format("%s/%s", self->path, name);
		uint64_t owner = owner_of(self, name, path);
		struct stat status = {};

		lstat(path, &status);
		add_file(listing, path, MAX(status.st_size, status.st_blocks * S_BLKSIZE), owner);
		note_owner(&owners, name, owner);
		free(entries[i]);
	}
	free(entries);
	map_deinit(&self->owners, free);
	self->owners = owners;
}

/* NULL if no container has several recordings that take much room. */
static struct container_files *find_largest(const struct listing *listing, uint64_t small)
{
	struct container_files *largest = NULL;

	map_each(entry, &listing->containers) {
		struct container_files *container = entry->value;

		if (container->files.count - container->removed > 1 &&
		    container->bytes > (largest ? largest->bytes : small))
			largest = container;
	}
	return largest;
}

static void remove_oldest(struct listing *listing, struct container_files *container)
{
	struct listed_file *file = &listing->files.at[container->files.at[container->removed++]];

	if (unlink(file->path) < 0 && errno != ENOENT)
		notice_errno(errno, "cannot remove '%s'", file->path);
	container->bytes -= file->bytes;
	listing->bytes -= file->bytes;
	free(file->path);
	file->path = NULL;
}

static void destroy_container(void *container)
{
	free(((struct container_files *)container)->files.at);
	free(container);
}

void folder_prune(struct folder *self)
{
	struct listing listing = {};
	struct container_files *largest;

	list_files(self, &listing);
	while (listing.bytes > self->most_bytes &&
	       (largest = find_largest(&listing, self->most_bytes / SMALL_FRACTION)))
		remove_oldest(&listing, largest);
	array_each(file, &listing.files) {
		if (file->path && listing.bytes > self->most_bytes)
			remove_oldest(&listing, file->container);
		free(file->path);
	}
	free(listing.files.at);
	map_deinit(&listing.containers, destroy_container);
}
