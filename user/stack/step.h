/* A walk through call trees, one step at a time: what the reconstructor gives to every output. */
#pragma once

#include "stack/event.h"

enum step_kind {
	STEP_OPEN,
	STEP_CLOSE, /* every STEP_OPEN gets one, innermost first within its track */
	STEP_NOTE, /* `text` says what happened at this place in the tree */
	STEP_LOSS, /* `lost_events` are missing here */
	STEP_TICK,
	STEP_END,
};

enum frame_kind {
	FRAME_CALL,
	FRAME_INLINE,
	FRAME_UNTRACED, /* the host of inline frames, where that is not the traced parent */
};

/* What is missing from a call. */
enum gap {
	GAP_NONE,
	GAP_NO_ENTRY,
	GAP_NO_EXIT,
	GAP_UNFINISHED, /* its task or the trace ended first */
};

struct step {
	struct moment at;
	uint8_t kind;
	uint8_t frame;
	uint8_t gap;
	bool timed; /* a close that has a duration; text may give one even without the entry */
	bool origin; /* the close of the call where its root's error began */
	uint16_t error; /* the errno that a call returned, if return values are known */
	uint16_t written; /* WRITTEN_ flags */
	uint16_t call_depth; /* counts only calls */
	uint32_t depth; /* counts all frames */
	uint32_t track; /* small; one tree at a time has this number */
	/* Text that starts in mid-stack names a call only as it closes, if at all; until then, "?".
	 */
	const struct function *function;
	union {
		uint64_t duration;
		uint64_t lost_events;
	};
	const struct call_site *site; /* of a call; may be NULL */
	const struct inline_instance *instance; /* of an inline frame */

	/* These may be NULL, and hold only during put(). */
	const char *text; /* an open's arguments, a close's return value, or a note */
	const struct backtrace *backtrace;
};

struct step_sink {
	void (*put)(struct step_sink *sink, const struct step *step);
	void (*destroy)(struct step_sink *sink); /* and the sinks after it */
};

static inline void step_sink_destroy(struct step_sink *sink)
{
	if (sink)
		sink->destroy(sink);
}

void step_copy_extras(struct step *step);

/* Copies a step so that it outlasts put(). End the copy with step_release(). */
static inline void step_keep(struct step *copy, const struct step *step)
{
	*copy = *step;
	if (step->text || step->backtrace)
		step_copy_extras(copy);
}

static inline void step_release(const struct step *step)
{
	if (step->text || step->backtrace) {
		free((void *)step->text);
		free((void *)step->backtrace);
	}
}
