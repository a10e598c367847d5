/* The one stream of events that every source of a trace produces, in time order. */
#pragma once

#include "base/clock.h"
#include "model/cgroup.h"
#include "model/code.h"
#include "model/limits.h"
#include "model/losses.h"
#include "model/terms.h"

/* Sources keep depths and CPU numbers below these. */
#define EVENT_MAX_DEPTH 1024
#define EVENT_MAX_CPUS 8192

#define FLAGS_SIZE 6

/* Sinks hold things back for up to a second, so ticks go on for this long after the last event. */
#define TICKS_AFTER_EVENTS (1500 * NS_PER_MS)

/* Text without a task column may never say who runs. */
#define UNKNOWN_TID UINT32_MAX
/* Of a loss that counts for all CPUs together. */
#define UNKNOWN_CPU EVENT_MAX_CPUS

struct task {
	uint32_t tid; /* 0 for the idle task of every CPU */
	uint32_t pid; /* text gives none, and then this is `tid` */
	uint32_t parent_pid; /* 0 if unknown */
	char comm[COMM_SIZE]; /* any bytes at all, ending in a NUL */
	uint32_t zero; /* in place of padding, so that tasks compare as bytes */
	const struct cgroup *cgroup; /* NULL in an interrupt, or if unknown; the source owns it */
};

enum __attribute__((packed)) context {
	CONTEXT_TASK,
	CONTEXT_SOFTIRQ,
	CONTEXT_HARDIRQ,
	CONTEXT_NMI
};

/* When, where and for whom something happened: the columns of a line. */
struct moment {
	uint64_t time;
	struct task task;
	uint16_t cpu;
	enum context context;
	char flags[FLAGS_SIZE]; /* the latency flags; empty if the source has none here */
	uint32_t group; /* the number of the call's value of --by, or 0 */
};

/* Return addresses, innermost first. */
struct backtrace {
	uint32_t count;
	const struct call_site *sites[];
};

#define backtrace_size(backtrace) (sizeof(*(backtrace)) + (backtrace)->count * sizeof(void *))

enum __attribute__((packed)) event_kind {
	EVENT_ENTRY,
	EVENT_EXIT,
	EVENT_OPEN_CALL, /* a call is open at `depth`, and its entry was lost */
	EVENT_UNWIND, /* the calls at `depth` and beneath are over, and their exits were lost */
	EVENT_STRAY_EXIT, /* of a call whose entry was never seen */
	EVENT_TOO_DEEP, /* a call past the collector's depth cap */
	EVENT_COMMENT, /* only text has these */
	EVENT_TASK_END,
	EVENT_LOSS,
	EVENT_TICK, /* no later event is older than this one */
	EVENT_SNAPSHOT, /* the flight recorder is to write what it has; with a bound in `lost_calls`
			 */
	EVENT_END,
};

/* Whether events of this kind belong to one stack, rather than to the whole trace. */
static inline bool event_has_stack(enum event_kind kind)
{
	switch (kind) {
	case EVENT_ENTRY:
	case EVENT_EXIT:
	case EVENT_OPEN_CALL:
	case EVENT_UNWIND:
	case EVENT_STRAY_EXIT:
	case EVENT_TOO_DEEP:
	case EVENT_COMMENT:
	case EVENT_TASK_END:
		return true;
	case EVENT_LOSS:
	case EVENT_TICK:
	case EVENT_SNAPSHOT:
	case EVENT_END:
		break;
	}
	return false;
}

/* How function_graph text wrote a line, so that a replay can write it the same way. */
enum {
	WRITTEN_TEXT = 1 << 0, /* so an exit is timed by `duration` or not at all */
	WRITTEN_NAMED = 1 << 1, /* a closing brace with the function in a comment */
	WRITTEN_BARE = 1 << 2, /* one without */
	WRITTEN_UNFOLDED = 1 << 3, /* a leaf on two lines */
	WRITTEN_UNMARKED = 1 << 4, /* no overhead mark */
	WRITTEN_EQUALS = 1 << 5, /* "= V", where later kernels write "ret=V" */
	WRITTEN_FLUSH_LEFT = 1 << 6, /* a comment that is not indented */
	WRITTEN_IMPLIED = 1 << 7, /* no line opens this call; the indentation tells of it */
	WRITTEN_UNFINISHED = 1 << 8, /* marked "(unfinished)" */
};

struct event {
	struct moment at;
	enum event_kind kind;
	/*
	 * A stack holds the open calls of one task, whatever becomes of its thread id; once empty,
	 * it may pass to another. Each context level in it has depths of its own.
	 */
	uint8_t level;
	uint16_t depth;
	uint16_t written; /* WRITTEN_ flags */
	uint64_t stack;
	const struct function *function;
	uint64_t slept; /* rises by the time that the task is switched out, if that is measured */

	/* A comment, or arguments or a return value as text has them. Holds only during put(). */
	const char *text;
	const struct readings *readings; /* of an entry or exit; may be NULL. Likewise. */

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

	/* Of the end: calls that the kernel counted into a histogram or discarded, and so never
	 * sent. */
	struct {
		uint64_t calls, unfinished, no_exit;
		uint64_t rejected; /* and those that failed a test there */
		uint64_t failed_reads;
	} counted_in_kernel;

	enum early_end early_end; /* of the end */

	/* Of a loss. */
	enum loss loss;
	uint64_t lost_calls;
	uint64_t lost_events; /* entries and exits that are missing just here, or UNKNOWN_COUNT */
};

static inline bool event_opens_call(const struct event *event)
{
	return event->kind == EVENT_ENTRY || event->kind == EVENT_OPEN_CALL;
}

static inline uint64_t time_between(uint64_t start, uint64_t end)
{
	return end > start ? end - start : 0;
}

struct event_sink {
	void (*put)(struct event_sink *sink, const struct event *event);
	/* May be NULL. Follows each read of the source, whether or not that gave events. */
	void (*idle)(struct event_sink *sink);
};
