/* The command that a trace runs. */
#pragma once

#include <sys/types.h>

#include "base/alloc.h"

struct recording_switch;

struct command {
	char *const *argv;
	char *path;
	pid_t pid; /* 0 before the fork and after the wait */
	int socket;
	bool output_to_stderr;
	ARRAY(long) other_children; /* those that we had before it started */
	uint64_t deadline; /* when --duration is over, by clock_now(); 0 for never */
	const char *ended_by; /* what set the deadline, if not --duration */
	bool asked_to_end, timed_out;
};

/* Finds the program, so that a typo costs no attach. Logs. */
int command_init(struct command *command, char *const *argv, bool output_to_stderr);
/* Ends a command that is still waiting to start. */
void command_deinit(struct command *command);

/* Forks a child that waits. Just before its exec it turns on `recording`, if not NULL. Logs. */
int command_fork(struct command *command, struct recording_switch *recording);

/* Lets the child exec. Logs. */
int command_start(struct command *command);

/* Whether it has been forked and not yet started. */
static inline bool command_is_waiting(const struct command *command)
{
	return command->argv && command->socket >= 0;
}

/* Sends SIGTERM, once, if the user's signal or the deadline has come. Returns whether one has. */
bool command_end_if_asked(struct command *command);

/* Once it has ended, names the processes that it has left running, if any. */
void command_report_daemons(const struct command *command);

/* Its status as a shell would give it, or -1 unless it has ended by itself. */
int command_status(const struct command *command);

/* Waits for it. Returns its status as a shell would; 0 if it never ran or the deadline ended it. */
int command_finish(struct command *command);
