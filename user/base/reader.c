/* Buffered input from a file or pipe. */
#include "base/reader.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"

#define READ_SIZE (256 << 10)

static volatile sig_atomic_t interrupted;

static void end_input(int signal)
{
	interrupted = true;
}

int reader_init(struct reader *self, const char *path)
{
	bool standard = strcmp(path, "-") == 0;
	struct stat status;

	*self = (struct reader){
		.fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
				 open(path, O_RDONLY | O_CLOEXEC),
		.name = standard ? "standard input" : path,
	};
	if (self->fd < 0 || fstat(self->fd, &status) < 0)
		return fail_errno(errno, "cannot read '%s'", self->name);
	self->size = S_ISREG(status.st_mode) ? status.st_size : 0;
	self->position = self->size ? lseek(self->fd, 0, SEEK_CUR) : 0;
	/* trace_pipe never ends by itself, so Ctrl-C is its end. */
	self->handles_sigint = !self->size;
	if (self->handles_sigint)
		sigaction(SIGINT,
			  &(struct sigaction){ .sa_handler = end_input,
					       .sa_flags = (int)SA_RESETHAND },
			  &self->old_sigint);
	self->at = self->end = self->buffer = must_alloc(1, self->capacity = READ_SIZE);
	return 0;
}

void reader_deinit(struct reader *self)
{
	if (!self->name)
		return;
	if (self->handles_sigint)
		sigaction(SIGINT, &self->old_sigint, NULL);
	close_indirect(&self->fd);
	free(self->buffer);
	*self = (struct reader){};
}

bool reader_more(struct reader *self)
{
	size_t held = reader_available(self);
	ssize_t got;

	if (self->ended)
		return false;
	if (self->at != self->buffer)
		memmove(self->buffer, self->at, held);
	if (self->capacity < held + READ_SIZE)
		self->buffer = array_grow(self->buffer, &self->capacity, held + READ_SIZE, 1);
	self->at = self->buffer;
	self->end = self->at + held;
	while ((got = interrupted && !self->size ? 0 : read(self->fd, self->end, READ_SIZE)) < 0 &&
	       (errno == EINTR || errno == EAGAIN)) {
		if (errno == EAGAIN)
			reader_is_idle(self, -1);
	}
	if (got < 0)
		self->error = fail_errno(errno, "cannot read '%s'", self->name);
	self->ended = got <= 0;
	self->end += self->ended ? 0 : got;
	self->position += self->ended ? 0 : got;
	return !self->ended;
}

bool reader_need(struct reader *self, size_t size)
{
	while (reader_available(self) < size) {
		if (!reader_more(self))
			return false;
	}
	return true;
}

bool reader_is_idle(const struct reader *self, int milliseconds)
{
	return !self->ended && !self->size &&
	       poll(&(struct pollfd){ .fd = self->fd, .events = POLLIN }, 1, milliseconds) == 0;
}

/* The file begins with a hole for the bytes already taken, so that offsets stay the same. */
static bool drain_to_file(struct reader *self)
{
	const char *folder = getenv("TMPDIR") ?: "/tmp";
	autofree char *path = must_format("%s/bpfgraph-XXXXXX", folder);
	autoclose int copy = mkostemp(path, O_CLOEXEC);
	int error = copy < 0 || unlink(path) < 0 ||
				    lseek(copy, (off_t)reader_offset(self), SEEK_SET) < 0 ?
			    -errno :
			    0;

	for (bool more = true; !error && more; more = reader_more(self)) {
		reader_show_progress(self);
		error = file_write(copy, self->at, reader_available(self));
		self->at = self->end;
	}
	progress_end();
	if (error || dup3(copy, self->fd, O_CLOEXEC) < 0)
		self->error =
			fail_errno(error ?: errno, "set TMPDIR: cannot keep a copy of '%s' in '%s'",
				   self->name, folder);
	self->size = self->position;
	return !self->error;
}

bool reader_seek(struct reader *self, uint64_t offset)
{
	if ((!self->size && !drain_to_file(self)) || lseek(self->fd, (off_t)offset, SEEK_SET) < 0)
		return false;
	self->at = self->end = self->buffer;
	self->position = offset;
	self->ended = false;
	return true;
}

void reader_show_progress(const struct reader *self)
{
	if (!isatty(STDERR_FILENO))
		return;
	if (self->size)
		progress("read %d%% of '%s'",
			 (int)(100.0 * (double)reader_offset(self) / (double)self->size),
			 self->name);
	else
		progress("read %d MB of '%s'", (int)(reader_offset(self) >> 20), self->name);
}
