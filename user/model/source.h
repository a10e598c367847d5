/* Where events come from: the running kernel, a recording or function_graph text. */
#pragma once

#include "model/event.h"
#include "model/view.h"

#define BUILD_ID_SIZE 129 /* in hex, with a NUL */
#define UTS_SIZE 65

/* What a source can supply, beyond the calls themselves, and what a request can need of it. */
enum {
	HAS_TIMES = 1 << 0, /* without them, every event's time is 0 */
	HAS_DURATIONS = 1 << 1,
	HAS_CPUS = 1 << 2,
	HAS_TASKS = 1 << 3,
	HAS_PARENTS = 1 << 4,
	HAS_FLAGS = 1 << 5, /* the latency flags, of exits too */
	HAS_CONTAINERS = 1 << 6,
	HAS_ARGS = 1 << 7,
	HAS_STRINGS = 1 << 8, /* those behind arguments, and the arguments of system calls */
	HAS_RETVALS = 1 << 9,
	HAS_SLEEP_TIMES = 1 << 10,
	HAS_BACKTRACES = 1 << 11, /* of roots at least */
	HAS_ALL_BACKTRACES = 1 << 12,
	HAS_DEFINITIONS = 1 << 13, /* the source line of each function */
	HAS_DWARF = 1 << 14,
	HAS_RAW_VALUES = 1 << 15, /* addresses and registers, where text has only their spelling */
	HAS_OWN_FILTERS = 1 << 16, /* it sends only the calls that the request's filters keep */
	HAS_TERMS = 1 << 17, /* the types that expressions need, and what they read */
};

/* What all but text have. */
#define HAS_BASICS (HAS_TIMES | HAS_DURATIONS | HAS_CPUS | HAS_TASKS | HAS_PARENTS | HAS_RAW_VALUES)

/* The columns of function_graph text. */
struct graph_columns {
	bool abstime;
	bool reltime;
	bool cpu;
	bool task;
	bool flags;
	bool duration;
	uint8_t cpu_digits;
};

/* What a source knows of its trace before it sends any event. What it does not know is zero. */
struct trace_info {
	unsigned int supplies; /* HAS_ values */
	uint32_t cpus; /* possible ones */
	char release[UTS_SIZE];
	char machine[UTS_SIZE];
	char build_id[BUILD_ID_SIZE];
	uint64_t text_start; /* the address of _stext */
	struct view view; /* how it was shown when it was made */
	bool is_text; /* so it has `columns`, and cuts the names of tasks short */
	struct graph_columns columns;
};

struct source;

/* Starts a source, reads it until it ends or `*stop` is set, and finishes it. */
typedef int source_pump(struct source *source, struct event_sink *out, const int *stop);

/*
 * A new source has filled in `info.view`. Its operations are called in this order, and all log,
 * though not -EINTR, which says that a signal came before the trace began.
 */
struct source {
	struct trace_info info;
	/* Fills in the rest of `info`, and tries to supply `needs`. `view` outlasts the source. */
	int (*prepare)(struct source *source, const struct view *view, unsigned int needs);
	/* May be NULL. Returns 1 if no trace is to follow after all. */
	int (*attach)(struct source *source, source_pump *pump);
	/* May be NULL. */
	int (*start)(struct source *source, struct event_sink *out);
	/* Sends the next few events. Returns 1 if there may be more. */
	int (*read)(struct source *source, struct event_sink *out);
	/* Sends what is left, and EVENT_END. Returns `error`, or any that comes up now. */
	int (*finish)(struct source *source, struct event_sink *out, int error, bool stopped);
	/* Returns the exit status of the traced command, or 0. */
	int (*destroy)(struct source *source);
	/* With HAS_RAW_VALUES: the build id of a module of the traced kernel, or NULL. Free it. */
	char *(*module_id)(void *source, const char *module);
	bool enough; /* set by a later stage: the trace is to end here, and nothing is missing */
};
