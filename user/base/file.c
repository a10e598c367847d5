/* Reading small files whole, and writing without short counts. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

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
