/* Reading small files whole. */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>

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
