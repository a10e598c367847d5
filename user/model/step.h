/* A walk through call trees, one step at a time: what the reconstructor gives to every output. */
#pragma once

#include "model/event.h"

enum __attribute__((packed)) step_kind {
	STEP_OPEN,
	STEP_CLOSE, /* every STEP_OPEN gets one, innermost first within its track */
	STEP_NOTE, /* `text` says what happened at this place in the tree */
	STEP_LOSS, /* `lost_events` are missing here */
	STEP_TICK,
	STEP_END,
};

/* Whether steps of this kind belong to one track's tree, rather than to the whole trace. */
static inline bool step_has_track(enum step_kind kind)
{
	switch (kind) {
	case STEP_OPEN:
	case STEP_CLOSE:
	case STEP_NOTE:
		return true;
	case STEP_LOSS:
	case STEP_TICK:
	case STEP_END:
		break;
	}
	return false;
}

enum __attribute__((packed)) frame_kind {
	FRAME_CALL,
	FRAME_INLINE,
	FRAME_UNTRACED, /* the host of inline frames, where that is not the traced parent */
	FRAME_KINDS
};

/* What is missing from a call. */
enum __attribute__((packed)) gap {
	GAP_NONE,
	GAP_NO_ENTRY,
	GAP_NO_EXIT,
	GAP_UNFINISHED, /* its task or the trace ended first */
	GAPS
};

/* Whether its root's error began in a call. */
enum __attribute__((packed)) origin_mark {
	ORIGIN_ELSEWHERE,
	ORIGIN_HERE,
	ORIGIN_AT_OR_BENEATH, /* or in something that it called, which the trace does not show */
};

/* Which member of a step has its values. */
enum __attribute__((packed)) value_form { FORM_TEXT, FORM_ARGUMENTS, FORM_RETVAL };

struct step {
	struct moment at;
	enum step_kind kind;
	enum frame_kind frame;
	enum gap gap;
	bool timed; /* a close that has a duration; text may give one even without the entry */
	enum origin_mark origin; /* of a close */
	enum value_form form;
	uint16_t error; /* the errno that a call returned, if return values are known */
	uint16_t written; /* WRITTEN_ flags */
	uint16_t call_depth; /* counts only calls */
	uint32_t depth; /* counts all frames */
	uint32_t track; /* a small number for its stack; reused once the stack is empty */
	/* "?" while unknown: text that starts in mid-stack names a call only as it closes. */
	const struct function *function;
	union {
		uint64_t duration;
		uint64_t lost_events;
	};
	const struct call_site *site; /* of a call; may be NULL */
	const struct inline_instance *instance; /* of an inline frame */
	/* For `arguments` and `retval`. The function's own can change when a namesake appears. */
	const struct prototype *prototype;

	/* These pointers may be NULL, and hold only during put().  */
	union {
		const char *text; /* a note, or values as a text source spelled them */
		const struct arguments *arguments; /* of an open */
		uint64_t retval; /* of a close: the whole register */
	};
	const struct backtrace *backtrace;
	const struct readings *readings; /* of `function`'s terms */
};

struct step_sink {
	void (*put)(struct step_sink *sink, const struct step *step);
	void (*destroy)(struct step_sink *sink); /* and the sinks after it; may be NULL */
};

static inline void step_sink_destroy(struct step_sink *sink)
{
	if (sink && sink->destroy)
		sink->destroy(sink);
}

/* A `destroy` for a sink that is the first member of its struct, and owns nothing else. */
static inline void step_sink_free(struct step_sink *sink)
{
	free(sink);
}

static inline bool step_has_values(const struct step *step)
{
	return step->text || step->form != FORM_TEXT;
}

/* An open's arguments or a close's return value as text, which may be in `buffer`; or NULL. */
const char *step_format_values(const struct step *step, const struct value_style *style,
			       char buffer[ARGS_TEXT_SIZE]);

static inline bool step_has_extras(const struct step *step)
{
	return (uintptr_t)step->text | (uintptr_t)step->backtrace | (uintptr_t)step->readings;
}

/* The slow halves of step_keep() and step_release(). */
void step_copy_extras(struct step *step);
void step_free_extras(const struct step *step);

/* Copies a step so that it outlasts put(). End the copy with step_release(). */
static inline void step_keep(struct step *copy, const struct step *step)
{
	*copy = *step;
	if (step_has_extras(step))
		step_copy_extras(copy);
}

static inline void step_release(const struct step *step)
{
	if (step_has_extras(step))
		step_free_extras(step);
}
