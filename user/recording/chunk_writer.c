/* Creates a recording's file safely, and appends chunks to it. */
#include "recording/chunk_writer.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <zlib.h>
#include <zstd.h>

#include "base/file.h"
#include "base/log.h"

#define COMPRESSION_LEVEL 1
#define SPARE_SPACE (UINT64_C(64) << 20)

/* These are links too, but to descriptors of our own. */
static bool names_own_descriptor(const char *path)
{
	return strcmp(path, "/dev/stdout") == 0 ||
	       (!strstr(path, "..") &&
		(strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/self/fd/", 14) == 0));
}

static int open_in_place(struct chunk_writer *self, int flags)
{
	struct stat status;

	if (strcmp(self->path, "-") == 0)
		self->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else /* With O_CREAT, the kernel refuses another user's pipe in a shared folder. */
		self->fd =
			open(self->path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | flags, 0600);
	if (self->fd < 0 || fstat(self->fd, &status) < 0)
		return fail_errno(errno, "cannot write to '%s'", self->path);
	if (isatty(self->fd))
		return fail(EINVAL, "a recording is binary, and '%s' is a terminal; give -o FILE",
			    self->path);
	self->regular = S_ISREG(status.st_mode);
	if (self->regular && (flags & O_NOFOLLOW))
		return fail(EEXIST, "'%s' was replaced while we opened it", self->path);
	return 0;
}

int chunk_writer_init(struct chunk_writer *self, const char *path)
{
	autofree char *copy = must_strdup(path);
	struct stat status;

	*self = (struct chunk_writer){ .path = path, .fd = -1, .compressor = ZSTD_createCCtx() };
	if (strcmp(path, "-") == 0 || names_own_descriptor(path))
		return open_in_place(self, 0);

	bool exists = lstat(path, &status) == 0;

	if (exists && S_ISLNK(status.st_mode))
		return fail(ELOOP,
			    "'%s' is a symbolic link, and a recording is never written through "
			    "one; name the file itself",
			    path);
	if (exists && !S_ISREG(status.st_mode))
		return open_in_place(self, O_NOFOLLOW);
	if ((!exists && errno != ENOENT) ||
	    faccessat(AT_FDCWD, dirname(copy), W_OK, AT_EACCESS) < 0)
		return fail_errno(errno, "cannot write to '%s'", path);
	return 0;
}

int chunk_writer_deinit(struct chunk_writer *self)
{
	ZSTD_freeCCtx(self->compressor);
	if (self->fd >= 0 && close(self->fd) < 0 && !self->error)
		self->error = fail_errno(errno, "cannot write to '%s'", self->path);
	return self->error == -EPIPE ? 0 : self->error;
}

static int create_file(struct chunk_writer *self)
{
	autofree char *old = must_format("%s.old", self->path);

	if (rename(self->path, old) < 0 && errno != ENOENT)
		return fail_errno(errno, "cannot move '%s' aside to '%s'", self->path, old);
	self->fd = open(self->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	self->regular = true;
	return self->fd < 0 ? fail_errno(errno, "cannot create '%s'", self->path) : 0;
}

static void append(struct chunk_writer *self, const void *data, size_t size)
{
	if (self->error)
		return;
	self->error = file_write(self->fd, data, size);
	self->size += size;
	if (self->error && self->error != -EPIPE)
		notice("cannot write to '%s': %s; the chunks before this one can be read",
		       self->path, strerror(-self->error));
}

struct chunk chunk_pack(struct chunk_writer *self, enum chunk_kind kind, const struct bytes *raw)
{
	struct chunk chunk = { kind, raw->count };

	array_reserve(&chunk.packed, ZSTD_compressBound(raw->count));
	chunk.packed.count =
		ZSTD_compressCCtx(self->compressor, chunk.packed.at, chunk.packed.capacity, raw->at,
				  raw->count, COMPRESSION_LEVEL);
	if (ZSTD_isError(chunk.packed.count)) {
		self->error = self->error ?:
					    fail(ENOMEM, "cannot compress: %s",
						 ZSTD_getErrorName(chunk.packed.count));
		chunk.packed.count = 0;
	}
	return chunk;
}

void chunk_write(struct chunk_writer *self, const struct chunk *chunk, uint64_t calls_before)
{
	struct chunk_header header = {
		.magic = CHUNK_MAGIC,
		.kind = chunk->kind,
		.number = self->chunks++,
		.raw_size = chunk->raw_size,
		.calls_before = calls_before,
		.event_chunks_before = self->event_chunks,
		.packed_size = chunk->packed.count,
		.payload_checksum = crc32(0, chunk->packed.at, chunk->packed.count),
	};

	self->event_chunks += chunk->kind == CHUNK_EVENTS;
	if (!header.number) {
		struct file_header first = { FILE_MAGIC, FORMAT_MAJOR, FORMAT_MINOR };

		first.checksum =
			crc32(0, (const Bytef *)&first, offsetof(struct file_header, checksum));
		self->error = self->fd < 0 ? create_file(self) : 0;
		append(self, &first, sizeof(first));
	}
	header.checksum = crc32(0, (const Bytef *)&header, offsetof(struct chunk_header, checksum));
	append(self, &header, sizeof(header));
	append(self, chunk->packed.at, chunk->packed.count);
}

uint64_t chunk_writer_free_space(const struct chunk_writer *self)
{
	struct statvfs space;

	/* Some file systems report no size at all. */
	if (!self->regular || fstatvfs(self->fd, &space) < 0 || !space.f_blocks)
		return UINT64_MAX;

	uint64_t available = (uint64_t)space.f_bavail * space.f_frsize;
	uint64_t spare =
		MIN(SPARE_SPACE, (uint64_t)space.f_blocks * space.f_frsize / 20) + space.f_frsize;

	return available - MIN(available, spare);
}
