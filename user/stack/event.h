/* The one stream of events that every source of a trace produces, in time order. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi.h"
#include "base/clock.h"
#include "container/cgroup.h"
#include "symbols/function.h"
#include "symbols/values.h"

/* Sources keep depths and CPU numbers below these. */
#define EVENT_MAX_DEPTH 1024
#define EVENT_MAX_CPUS 8192

#define FLAGS_SIZE 6

/* Sinks hold things back for up to a second, so ticks go on for this long after the last event. */
#define TICKS_AFTER_EVENTS (1500 * NS_PER_MS)

/* Text without a task column may never say who runs. */
#define UNKNOWN_TID UINT32_MAX

struct task {
	uint32_t tid; /* 0 for the idle task of every CPU */
	uint32_t pid; /* text gives none, and then this is `tid` */
	uint32_t parent_pid; /* 0 if unknown */
	char comm[COMM_SIZE]; /* any bytes at all, ending in a NUL */
	uint32_t zero; /* in place of padding, so that tasks compare as bytes */
	const struct cgroup *cgroup; /* NULL in an interrupt, or if unknown; the source owns it */
};

enum context { CONTEXT_TASK, CONTEXT_SOFTIRQ, CONTEXT_HARDIRQ, CONTEXT_NMI };

/* When, where and for whom something happened: the columns of a line. */
struct moment {
	uint64_t time;
	struct task task;
	uint16_t cpu;
	uint8_t context;
	char flags[FLAGS_SIZE]; /* the latency flags; empty if the source has none here */
};

/* Return addresses, innermost first. */
struct backtrace {
	uint32_t count;
	const struct call_site *sites[];
};

enum loss {
	LOSS_RING_FULL,
	LOSS_NO_SLOT,
	LOSS_TOO_DEEP,
	LOSS_NO_EXIT,
	LOSS_GUARD, /* an upper bound */
	LOSS_DAMAGED, /* in a part of a recording that cannot be read */
	LOSSES
};

enum event_kind {
	EVENT_ENTRY,
	EVENT_EXIT,
	EVENT_OPEN_CALL, /* a call is open at `depth`, and its entry was lost */
	EVENT_UNWIND, /* the lane's calls at `depth` and beneath are over, and their exits were lost
		       */
	EVENT_STRAY_EXIT, /* of a call whose entry was never seen */
	EVENT_TOO_DEEP, /* a call past the collector's depth cap */
	EVENT_COMMENT, /* only text has these */
	EVENT_TASK_END,
	EVENT_LOSS,
	EVENT_TICK, /* no later event is older than this one */
	EVENT_END,
};

/* How function_graph text put a line, so that a replay can put it the same way. */
enum {
	WRITTEN_TEXT = 1 << 0, /* so an exit is timed by `duration` or not at all */
	WRITTEN_NAMED = 1 << 1,
	WRITTEN_BARE = 1 << 2,
	WRITTEN_UNFOLDED = 1 << 3,
	WRITTEN_UNMARKED = 1 << 4, /* no overhead mark */
	WRITTEN_EQUALS = 1 << 5, /* "= V", where later kernels write "ret=V" */
	WRITTEN_FLUSH_LEFT = 1 << 6,
	WRITTEN_IMPLIED = 1 << 7, /* no line opens this call; the indentation tells of it */
	WRITTEN_UNFINISHED = 1 << 8,
};

#define UNKNOWN_COUNT UINT64_MAX

struct event {
	struct moment at;
	uint8_t kind;
	/*
	 * A stack holds the open calls of one task, whatever becomes of its thread id; once empty,
	 * it may pass to another. Each lane in it has depths of its own, and interrupts the lanes
	 * below.
	 */
	uint8_t lane;
	uint16_t depth;
	uint16_t written;
	uint64_t stack;
	const struct function *function;
	uint64_t slept; /* rises by the time that the task is switched out, if that is measured */

	/* A comment, or arguments or a return value as text has them. Holds only during put(). */
	const char *text;

	/* Of an entry. The last two hold only during put(). All may be NULL. */
	const struct call_site *site;
	const struct arguments *arguments;
	const struct backtrace *backtrace;
	bool tail_call; /* so it returns to where its parent does */

	/* Of an exit. */
	bool has_retval;
	bool has_duration;
	uint64_t retval;
	uint64_t duration;

	/* Of the end: calls that the kernel counted into a histogram, and so never sent. */
	struct {
		uint64_t calls, unfinished, no_exit;
	} tallied;

	/* Of a loss. */
	enum loss loss;
	uint64_t lost_calls;
	uint64_t lost_events; /* entries and exits, or UNKNOWN_COUNT, if they are missing just here
			       */
};

struct event_sink {
	void (*put)(struct event_sink *sink, const struct event *event);
};
