/* Buffered output to a result file. */
#include "base/writer.h"

#include <fcntl.h>

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

int writer_create(struct writer **writer, const char *path, mode_t mode)
{
	int fd = STDOUT_FILENO;
	bool created = false;

	if (path && strcmp(path, "-") == 0)
		path = NULL;
	if (path) {
		fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
		created = fd >= 0;
		if (fd < 0 && errno == EEXIST)
			fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		if (fd < 0)
			return fail_errno(errno, "cannot write to '%s'", path);
	}
	*writer = NEW(struct writer);
	(*writer)->fd = fd;
	(*writer)->path = path;
	(*writer)->created = created;
	(*writer)->terminal = isatty(fd);
	(*writer)->at = (*writer)->buffer;
	return 0;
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
	free(writer);
	return error;
}

static int discard_old_contents(const struct writer *writer)
{
	struct stat status;

	if (!writer->path || fstat(writer->fd, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;
	return ftruncate(writer->fd, 0) < 0 ? -errno : 0;
}

void writer_flush(struct writer *writer)
{
	if (!writer->started)
		writer->error = discard_old_contents(writer);
	writer->started = true;
	/* Results must not land on the line that shows progress. */
	if (writer->terminal)
		progress_end();
	if (!writer->error)
		writer->error = file_write(writer->fd, writer->buffer, writer->at - writer->buffer);
	writer->stop |= writer->error;
	writer->at = writer->buffer;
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
	va_list args;
	char *text;

	va_start(args, format);

	int length = vasprintf(&text, format, args);

	va_end(args);
	if (length < 0) {
		writer->error = -ENOMEM;
		return;
	}
	writer_put(writer, text, length);
	free(text);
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
