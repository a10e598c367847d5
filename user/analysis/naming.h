/* What frames, gaps and tasks are called in every result. */
#pragma once

#include "model/step.h"

#define TASK_NAME_SIZE (COMM_SIZE + 12)

/* A dense number for a function together with the kind of its frame. */
static inline size_t frame_key(const struct function *function, enum frame_kind kind)
{
	return (size_t)function->id * FRAME_KINDS + kind;
}

/* Text that starts in mid-stack names a call without an entry only as it closes. */
static inline bool may_be_renamed(const struct step *opener)
{
	return opener->gap == GAP_NO_ENTRY;
}

extern const char *const frame_kind_names[]; /* "call", "inline" */
extern const char *const frame_marks[]; /* after a function's name: "", " (inline)" */
extern const char *const gap_names[]; /* NULL, "no entry" */
extern const char *const context_names[];
extern const char *const origin_names[]; /* NULL, "origin", "at or beneath" */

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
