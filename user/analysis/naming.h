/* What frames, gaps and tasks are called in every result. */
#pragma once

#include "stack/step.h"

#define FRAME_KINDS (FRAME_UNTRACED + 1)
#define TASK_NAME_SIZE (COMM_SIZE + 12)

/* A dense number for a function together with the kind of its frame. */
static inline size_t frame_key(const struct step *step)
{
	return (size_t)step->function->id * FRAME_KINDS + step->frame;
}

/* Text that starts in mid-stack names such a call only as it closes. */
static inline bool may_be_renamed(const struct step *opener)
{
	return opener->gap == GAP_NO_ENTRY;
}

/* "call", "inline" or "untraced". */
const char *frame_kind_name(enum frame_kind kind);

/* What follows a function's name: "", " (inline)" or " (untraced)". */
const char *frame_mark(enum frame_kind kind);

/* "no entry", "no exit" or "unfinished"; NULL for GAP_NONE. */
const char *gap_name(enum gap gap);

const char *context_name(enum context context);

/* Where a frame was called from; NULL if that is unknown. */
const struct source_line *frame_called_at(const struct step *step);

/* A printable "comm", and "comm-tid". Both return `name`. */
char *task_comm(char name[TASK_NAME_SIZE], const struct task *task);
char *task_name(char name[TASK_NAME_SIZE], const struct task *task);

/* A thread or process id for printing: -1 if it is unknown. */
static inline long long task_id(uint32_t id)
{
	return id == UNKNOWN_TID ? -1 : (long long)id;
}
