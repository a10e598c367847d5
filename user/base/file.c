/* Small operations on files. */
#include "base/file.h"

#include <fcntl.h>
#include <poll.h>

#include "base/log.h"

#define READ_SIZE 4096

ssize_t file_read(const char *path, size_t limit, char **contents)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	ARRAY(char) data = {};
	ssize_t got;

	if (fd < 0)
		return -errno;
	do {
		array_reserve(&data, data.count + READ_SIZE + 1);
		got = read(fd, data.at + data.count, READ_SIZE);
		data.count += got > 0 ? got : 0;
	} while (got > 0 && data.count <= limit);

	if (got != 0) {
		int error = got < 0 ? errno : EFBIG;

		free(data.at);
		return -error;
	}
	*contents = data.at;
	return (ssize_t)data.count;
}

int file_write(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)data + done, size - done);

		if (written >= 0)
			done += written;
		else if (errno == EAGAIN) /* another user of the pipe made it nonblocking */
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

bool file_is_open_as(const struct stat *status, int fd)
{
	struct stat other;

	return fstat(fd, &other) == 0 && other.st_dev == status->st_dev &&
	       other.st_ino == status->st_ino;
}

int file_share_standard(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0 || S_ISCHR(status.st_mode))
		return -1;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		if (file_is_open_as(&status, fd))
			return fcntl(fd, F_DUPFD_CLOEXEC, 0);
	}
	return -1;
}

int file_make_private(int fd, const char *path)
{
	struct stat status;

	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    !(status.st_mode & (S_IRWXG | S_IRWXO)) || fchmod(fd, status.st_mode & S_IRWXU) == 0)
		return 0;
	return fail_errno(errno,
			  "'%s' would give kernel addresses away to other users; name a new file, "
			  "as this one's mode cannot be changed",
			  path);
}
