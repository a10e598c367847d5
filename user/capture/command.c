/* Starts the command of a trace at the moment that recording begins. */
#include "capture/command.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

#define STATUS_SIGNALLED 128
#define STATUS_NOT_STARTED 127

static int check_program(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0 || access(path, X_OK) < 0)
		return -errno;
	return S_ISDIR(status.st_mode) ? -EISDIR : 0;
}

static char *search_path(const char *name)
{
	autofree char *list = must_strdup(getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin");

	for (char *rest = list, *folder; (folder = strsep(&rest, ":"));) {
		char *path = must_format("%s/%s", *folder ? folder : ".", name);

		if (check_program(path) == 0)
			return path;
		free(path);
	}
	return NULL;
}

int command_init(struct command *command, char *const *argv, bool output_to_stderr)
{
	const char *name = argv[0];

	*command = (struct command){ .argv = argv,
				     .socket = -1,
				     .output_to_stderr = output_to_stderr };
	command->path = strchr(name, '/') ? must_strdup(name) : search_path(name);
	if (!command->path)
		return fail(ENOENT, "cannot run '%s': it is not on the PATH; give its full path",
			    name);

	int error = check_program(command->path);

	return error ? fail_errno(error, "cannot run '%s'", name) : 0;
}

void command_deinit(struct command *command)
{
	if (!command->argv)
		return;
	if (command->socket >= 0) {
		close(command->socket);
		command_wait(command);
	}
	free(command->path);
	*command = (struct command){};
}

/* Another tracer's text has whole microseconds, so none of our own calls may share one with the
 * start. */
static void turn_on(struct recording_switch *recording)
{
	recording->started_at = 0; /* takes the page fault */
	for (uint64_t until = clock_now() + NS_PER_US; recording->started_at <= until;)
		recording->started_at = clock_now();
	__atomic_store_n(&recording->ready, 1, __ATOMIC_RELEASE);
}

static void __attribute__((noreturn))
run_child(const struct command *command, int socket, struct recording_switch *recording)
{
	char go;

	if (command->output_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	/* The agent's death closes the socket, and so ends the wait. */
	if (read(socket, &go, 1) == 1) {
		if (recording)
			turn_on(recording);
		execvp(command->path, command->argv);

		int error = errno;

		send(socket, &error, sizeof(error), MSG_NOSIGNAL);
	}
	_exit(STATUS_NOT_STARTED);
}

int command_fork(struct command *command, struct recording_switch *recording)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(errno, "cannot run '%s'", command->argv[0]);

	pid_t pid = fork();

	if (pid == 0) {
		close(ends[0]);
		run_child(command, ends[1], recording);
	}

	int error = pid < 0 ? fail_errno(errno, "cannot run '%s'", command->argv[0]) : 0;

	close(ends[1]);
	command->socket = ends[0];
	command->pid = error ? 0 : pid;
	return error;
}

int command_start(struct command *command)
{
	autoclose int socket = command->socket;
	int error = 0;

	command->socket = -1;
	if (send(socket, "", 1, MSG_NOSIGNAL) < 0)
		error = errno;
	else if (read(socket, &error, sizeof(error)) != sizeof(error))
		return 0; /* the exec closed the other end */
	command_wait(command);
	if (error == ENOENT)
		return fail(ENOENT, "cannot run '%s': the interpreter that it names is missing",
			    command->argv[0]);
	return fail_errno(error, "cannot run '%s'", command->argv[0]);
}

bool command_interrupt(struct command *command)
{
	siginfo_t ended = {};

	if (!command->pid || waitid(P_PID, command->pid, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 ||
	    ended.si_pid)
		return false;
	kill(command->pid, SIGTERM);
	return true;
}

int command_wait(struct command *command)
{
	int status = 0;

	while (command->pid && waitpid(command->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	command->pid = 0;
	return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
