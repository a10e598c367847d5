/* The command that a trace runs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "abi.h"

struct command {
	char *const *argv;
	char *path;
	pid_t pid; /* 0 before the fork and after the wait */
	int socket;
	bool output_to_stderr;
};

/* Finds the program, so that a typo costs no attach. Logs. */
int command_init(struct command *command, char *const *argv, bool output_to_stderr);
/* Ends a command that is still waiting to start. */
void command_deinit(struct command *command);

/* Forks a child that waits. Its last act before the exec is to turn on `recording`, unless that is
 * NULL. Logs. */
int command_fork(struct command *command, struct recording_switch *recording);

/* Lets the child exec. Logs. */
int command_start(struct command *command);

/* Sends SIGTERM unless the command has ended. Returns whether it did. */
bool command_interrupt(struct command *command);

/* Returns its status as a shell would. */
int command_wait(struct command *command);
