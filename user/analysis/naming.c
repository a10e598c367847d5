/* What frames, gaps and tasks are called in every result. */
#include "analysis/naming.h"

#include "model/columns.h"

const char *const frame_kind_names[] = { "call", "inline", "untraced" };
const char *const frame_marks[] = { "", " (inline)", " (untraced)" };
const char *const gap_names[] = { NULL, "no entry", "no exit", "unfinished" };
const char *const origin_names[] = {
	[ORIGIN_HERE] = "origin", [ORIGIN_AT_OR_BENEATH] = "at or beneath"
};

const char *const context_names[] = { "task", "softirq", "hardirq", "nmi" };

_Static_assert(ARRAY_SIZE(frame_kind_names) == FRAME_KINDS, "a kind of frame has no name");
_Static_assert(ARRAY_SIZE(frame_marks) == FRAME_KINDS, "a kind of frame has no mark");
_Static_assert(ARRAY_SIZE(gap_names) == GAPS, "a gap has no name");

const struct source_line *frame_called_at(const struct step *step)
{
	const struct source_line *where = step->instance ? &step->instance->called :
					  step->site	 ? &step->site->where :
							   NULL;

	return where && where->file ? where : NULL;
}

char *task_comm(char name[TASK_NAME_SIZE], const struct task *task)
{
	*put_comm(name, task, COMM_SIZE - 1) = '\0';
	if (!*name)
		strcpy(name, "<...>");
	return name;
}

char *task_name(char name[TASK_NAME_SIZE], const struct task *task)
{
	size_t length = strlen(task_comm(name, task));

	if (task->tid != UNKNOWN_TID)
		snprintf(name + length, TASK_NAME_SIZE - length, "-%u", task->tid);
	return name;
}
