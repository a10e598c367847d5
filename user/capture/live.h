/* A live trace, from the user's options to a stream of events. */
#pragma once

#include "capture/collector.h"
#include "capture/command.h"
#include "capture/names.h"

struct live_options {
	struct function_filters functions;
	struct task_filters tasks;
	struct plan_options plan;
	struct collector_options collector;
	struct debug_options debug;
	enum attach_choice attach;
	bool all_tasks; /* a command then only sets how long the trace runs */
	bool definitions;
	bool only_named; /* roots without -T do not imply every function */
	char **command; /* NULL for none */
	uint64_t delay;
	uint64_t duration; /* 0 for no limit */
	uint64_t learn; /* 0 for not at all */
	const char *learned_list;
	bool output_taken; /* by binary data, so the command's goes to standard error */
	uint64_t linger; /* how long to go on recording after the command has ended */
	/* May be NULL. Called with everything attached, just before the command starts. Logs. */
	int (*before_command)(void *context, pid_t command);
	/* May be NULL. The first logs, and the second follows each reading of the rings. */
	int (*before_recording)(void *context);
	void (*after_round)(void *context);
	void *context;
};

struct live {
	const struct live_options *options;
	struct code *code;
	struct kernel *kernel;
	struct debug_info debug_info;
	struct selection selection;
	struct plan plan;
	struct live_names names;
	struct cgroups cgroups;
	struct command command;
	struct collector *collector;
	bool interrupted_command;
};

/* Works out what to attach, and attaches nothing. Logs. Call live_deinit() whatever the result. */
int live_init(struct live *live, const struct live_options *options, struct code *code);

/*
 * Traces until the command or the chosen tasks end, the time is up, a signal comes or `*stop` is
 * set. If recording began at all, the last event is EVENT_END. Logs, but not -EINTR, which says
 * that a signal came before that.
 */
int live_run(struct live *live, struct event_sink *out, const int *stop);

/* Detaches, and waits for the command. Returns its status, or 0 if there was none or we ended it.
 */
int live_deinit(struct live *live);
