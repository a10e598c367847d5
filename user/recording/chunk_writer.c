/* Creates a recording's file safely, and appends chunks to it. */
#include "recording/chunk_writer.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <zlib.h>
#include <zstd.h>

#include "base/file.h"
#include "base/log.h"

#define OLD_NAME "%s.old"
#define COMPRESSION_LEVEL 1
#define SPARE_SPACE (UINT64_C(64) << 20)

/* Standard output, or a symbolic link that can only lead to a descriptor of our own. */
static bool names_own_descriptor(const char *path)
{
	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0 ||
	       (!strstr(path, "..") &&
		(strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/self/fd/", 14) == 0));
}

static int open_in_place(struct chunk_writer *self, int flags)
{
	bool named = strcmp(self->path, "-") != 0;
	struct stat status;

	self->fd =
		named ? file_share_standard(self->path) : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	/* O_CREAT lets fs.protected_fifos refuse another user's pipe in a sticky folder. */
	if (self->fd < 0 && named)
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
	if (!S_ISCHR(status.st_mode) && file_is_open_as(&status, STDERR_FILENO))
		return fail(EINVAL,
			    "'%s' is standard error too, whose messages would damage the "
			    "recording; leave out 2>&1",
			    self->path);
	return named ? file_make_private(self->fd, self->path) : 0;
}

int chunk_writer_claim(const char *path, const void *owner)
{
	autofree char *old = must_format(OLD_NAME, path);
	struct stat status, earlier;

	if (names_own_descriptor(path))
		return claim_output(path, OUTPUT_IN_PLACE, owner);

	int error = claim_output(path, OUTPUT_BY_RENAME, owner);

	if (error || lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return error;
	/* If both names are links of one file, rename() does nothing, and replaces nothing. */
	if (stat(old, &earlier) == 0 && earlier.st_dev == status.st_dev &&
	    earlier.st_ino == status.st_ino)
		return 0;
	error = claim_output(old, OUTPUT_BY_RENAME, owner);
	if (error)
		notice("a new '%s' moves the present one to '%s'", path, old);
	return error;
}

int chunk_writer_init(struct chunk_writer *self, const char *path)
{
	autofree char *copy = must_strdup(path);
	struct stat status;

	*self = (struct chunk_writer){ .path = path, .fd = -1, .compressor = ZSTD_createCCtx() };
	if (names_own_descriptor(path))
		return open_in_place(self, O_APPEND);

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
	autofree char *old = must_format(OLD_NAME, self->path);
	struct stat status;
	bool had_old = lstat(old, &status) == 0;

	if (rename(self->path, old) == 0) {
		unlink(self->path); /* it stays if both names were links of one file */
		notice("the earlier '%s' is now '%s'%s", self->path, old,
		       had_old ? ", in place of the one before it" : "");
	} else if (errno != ENOENT) {
		return fail_errno(errno, "cannot move '%s' aside to '%s'", self->path, old);
	}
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

		first.checksum = header_checksum(&first);
		self->error = self->fd < 0 ? create_file(self) : 0;
		append(self, &first, sizeof(first));
	}
	header.checksum = header_checksum(&header);
	append(self, &header, sizeof(header));
	append(self, chunk->packed.at, chunk->packed.count);
}

void chunk_write_end(struct chunk_writer *self, const struct event *end, uint64_t calls_before)
{
	autofree struct bytes raw = {};

	put_number(&raw, end->at.time);
	if (end->early_end)
		put_number(&raw, to_disk(disk_ends, end->early_end));

	struct chunk chunk = chunk_pack(self, CHUNK_END, &raw);

	chunk_write(self, &chunk, calls_before);
	free(chunk.packed.at);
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
