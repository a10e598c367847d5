/* Borrows the kernel's own function_graph tracer for one command, and puts everything back. */
#pragma once

#include <sys/types.h>

#include "base/alloc.h"

struct tracefs_request {
	struct strings functions; /* for set_ftrace_filter; none for all */
	uint64_t buffer_size; /* per CPU */
};

struct tracefs {
	const char *top;
	char *folder; /* a private instance or, if those have no function_graph, the top level */
	bool is_instance;
	int restorer_pipe;
	pid_t restorer;
};

/* Fails if somebody else is using what we would change. Changes nothing that lasts. Logs. */
int tracefs_init(struct tracefs *tracefs);

/* Traces `pid` and its children, with task, time and flags columns. Logs. */
int tracefs_start(struct tracefs *tracefs, const struct tracefs_request *request, pid_t pid,
		  bool inherit);

/* Returns how many events the kernel's buffers lost. The text is then in `folder`/trace. */
uint64_t tracefs_stop(const struct tracefs *tracefs);

/* Restores every setting. That also happens if this process is killed. */
void tracefs_deinit(struct tracefs *tracefs);
