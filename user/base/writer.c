/* Buffered output to a result file. */
#include "base/writer.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/claims.h"
#include "base/file.h"

static int open_file(struct writer *self, mode_t mode)
{
	self->fd = file_share_standard(self->path);
	if (self->fd >= 0)
		return 0;
	self->fd = open(self->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	self->created = self->fd >= 0;
	if (self->fd < 0 && errno == EEXIST) {
		self->fd = open(self->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		self->replaces = true;
	}
	return self->fd < 0 ? fail_errno(errno, "cannot write to '%s'", self->path) : 0;
}

int writer_create(struct writer **writer, const char *path, mode_t mode)
{
	struct writer *self = NEW(struct writer);

	self->fd = STDOUT_FILENO;
	self->path = path && strcmp(path, "-") != 0 ? path : NULL;
	self->at = self->buffer;

	int error = claim_output(path ?: "-", OUTPUT_IN_PLACE, self);

	if (!error && self->path)
		error = open_file(self, mode);
	if (error) {
		claims_release(self);
		free(self);
		return error;
	}
	self->terminal = isatty(self->fd);
	*writer = self;
	return mode == WRITER_PRIVATE && self->path ? file_make_private(self->fd, path) : 0;
}

int writer_destroy(struct writer *writer)
{
	if (!writer)
		return 0;
	if (writer->at != writer->buffer)
		writer_flush(writer);
	if (writer->path && close(writer->fd) < 0 && !writer->error)
		writer->error = -errno;
	if (writer->path && writer->created && !writer->started)
		unlink(writer->path);

	int error = writer->error == -EPIPE ? 0 : writer->error;

	if (error)
		notice("cannot write to '%s': %s; the output is incomplete%s",
		       writer->path ? writer->path : "standard output", strerror(-error),
		       error == -ENOSPC ? "; free some space, or write elsewhere with -o" : "");
	claims_release(writer);
	free(writer);
	return error;
}

static int discard_old_contents(const struct writer *writer)
{
	struct stat status;

	if (!writer->replaces || fstat(writer->fd, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;
	return ftruncate(writer->fd, 0) < 0 ? -errno : 0;
}

void writer_share(struct writer *writer)
{
	struct stat status;

	writer->whole_lines = writer->terminal || (fstat(writer->fd, &status) == 0 &&
						   file_is_open_as(&status, STDERR_FILENO));
}

/* How much of the text from `from` to `end` goes into one write. */
static size_t next_piece(const struct writer *writer, const char *from, const char *end)
{
	size_t size = end - from;

	if (!writer->whole_lines || size <= PIPE_BUF)
		return size;

	const char *last = memrchr(from, '\n', PIPE_BUF) ?: memchr(from, '\n', size);

	return last ? (size_t)(last + 1 - from) : size;
}

/* Writes what comes before `end`, and moves the rest to the start of the buffer. */
static void flush_up_to(struct writer *writer, const char *end)
{
	if (!writer->started)
		writer->error = discard_old_contents(writer);
	writer->started = true;
	/* Results must not land on the line that shows progress. */
	if (writer->terminal)
		progress_end();
	for (const char *from = writer->buffer; from < end && !writer->error;) {
		size_t size = next_piece(writer, from, end);

		writer->error = file_write(writer->fd, from, size);
		from += size;
	}
	writer->stop |= writer->error;

	size_t rest = writer->at - end;

	memmove(writer->buffer, end, rest);
	writer->at = writer->buffer + rest;
}

void writer_flush(struct writer *writer)
{
	flush_up_to(writer, writer->at);
}

void writer_make_room(struct writer *writer, size_t size)
{
	const char *last = writer->whole_lines ?
				   memrchr(writer->buffer, '\n', writer->at - writer->buffer) :
				   NULL;

	flush_up_to(writer,
		    last && writer->at - last + size <= WRITER_SIZE ? last + 1 : writer->at);
}

void writer_put(struct writer *writer, const void *data, size_t size)
{
	while (size) {
		size_t part = MIN(size, WRITER_SIZE);

		writer->at = mempcpy(writer_reserve(writer, part), data, part);
		data = (const char *)data + part;
		size -= part;
	}
}

void writer_format(struct writer *writer, const char *format, ...)
{
	autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = must_vformat(format, args);
	va_end(args);
	writer_puts(writer, text);
}

bool writer_takes_colour(const struct writer *writer)
{
	const char *no_colour = getenv("NO_COLOR");

	return writer->terminal && !(no_colour && *no_colour);
}

void writer_ignore_signals(void)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}
