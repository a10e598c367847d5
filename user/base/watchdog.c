/* A child process that outlives us, to undo what we would leave behind if we were killed. */
#include "base/watchdog.h"

#include <fcntl.h>
#include <signal.h>

pid_t watchdog_fork(int *pipe)
{
	int ends[2];
	sigset_t all;

	*pipe = -1;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;

	pid_t child = fork();

	if (child) {
		child = child < 0 ? -errno : child;
		close(ends[0]);
		if (child < 0)
			close(ends[1]);
		else
			*pipe = ends[1];
		return child;
	}
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	/* Its copies of our descriptors would keep the probes attached. */
	dup2(ends[0], STDIN_FILENO);
	close_range(STDIN_FILENO + 1, ~0U, 0);
	return 0;
}
