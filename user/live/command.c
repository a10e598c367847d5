/* Starts the command of a trace at the moment that recording begins. */
#include "live/command.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "abi.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "live/signals.h"

#define STATUS_SIGNALLED 128
#define STATUS_NOT_STARTED 127
#define PROC_FILE_LIMIT (32 << 20)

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

static int command_wait(struct command *command)
{
	int status = 0;

	while (command->pid && waitpid(command->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	command->pid = 0;
	return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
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
	free(command->other_children.at);
	*command = (struct command){};
}

/*
 * `verify` cuts function_graph's text, which has whole microseconds, at `started_at`. So we spin
 * until the calls that we made ourselves lie in an earlier microsecond.
 */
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

	/* Its orphans then come to us, which is how we know of them. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);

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

/* Our children's ids, for next_child(). NULL where /proc does not give them. */
static char *list_children(void)
{
	char *list = NULL;

	file_read("/proc/thread-self/children", PROC_FILE_LIMIT, &list);
	return list;
}

static long next_child(char **rest)
{
	return *rest ? strtol(*rest, rest, 10) : 0;
}

int command_start(struct command *command)
{
	autoclose int socket = command->socket;
	autofree char *children = list_children();
	int error = 0;
	long child;

	for (char *rest = children; (child = next_child(&rest));)
		*array_add(&command->other_children) = child;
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

static bool command_is_running(const struct command *command)
{
	siginfo_t ended = {};

	return command->pid && command->socket < 0 &&
	       waitid(P_PID, command->pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	       !ended.si_pid;
}

int command_status(const struct command *command)
{
	siginfo_t ended = {};

	if (!command->pid || command->asked_to_end ||
	    waitid(P_PID, command->pid, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || !ended.si_pid)
		return -1;
	return ended.si_status + (ended.si_code == CLD_EXITED ? 0 : STATUS_SIGNALLED);
}

bool command_end_if_asked(struct command *command)
{
	if (command->asked_to_end)
		return true;
	if (!stop_by_user && (!command->deadline || clock_now() < command->deadline))
		return false;
	if (command_is_running(command)) {
		/* Ctrl-C has reached the command too, and then its status should say so. */
		command->timed_out = !stop_by_user;
		kill(command->pid, SIGTERM);
		notice("%s, so '%s' gets SIGTERM",
		       command->timed_out ? command->ended_by ?: "--duration is over" :
					    "bpfgraph was interrupted",
		       command->argv[0]);
	}
	return command->asked_to_end = true;
}

/* Returns "PID (NAME)", or NULL if the child is not a living orphan of the command. */
static char *describe_daemon(const struct command *command, long child)
{
	autofree char *path = must_format("/proc/%ld/stat", child);
	autofree char *fields = NULL;

	array_each(other, &command->other_children) {
		if (*other == child)
			return NULL;
	}

	const char *end =
		file_read(path, PROC_FILE_LIMIT, &fields) > 0 ? strrchr(fields, ')') : NULL;

	return end && strncmp(end, ") Z", 3) != 0 ? must_strndup(fields, end + 1 - fields) : NULL;
}

void command_report_daemons(const struct command *command)
{
	autofree char *children = list_children();
	autofree char *first = NULL;
	size_t others = 0;
	long child;

	for (char *rest = children; (child = next_child(&rest));) {
		char *daemon = describe_daemon(command, child);

		others += daemon && first;
		if (first)
			free(daemon);
		else
			first = daemon;
	}

	autofree char *more = others ? must_format(" and %zu more", others) : NULL;

	if (first)
		notice("'%s' has ended, and left process %s%s running, untraced from now on; -p "
		       "PID traces a daemon",
		       command->argv[0], first, more ?: "");
}

int command_finish(struct command *command)
{
	if (!command->pid || command_is_waiting(command))
		return 0;
	if (command_is_running(command) && !command_end_if_asked(command)) {
		uint64_t now = clock_now();

		notice("detached; '%s' runs on untraced, and bpfgraph waits for it",
		       command->argv[0]);
		signals_wait(command->deadline ? MAX(command->deadline, now + 1) - now : 0);
		command_end_if_asked(command);
	}

	int status = command_wait(command);

	return command->timed_out ? 0 : status;
}
