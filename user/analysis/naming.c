/* What frames, gaps and tasks are called in every result. */
#include "analysis/naming.h"

#include <stdio.h>

#include "output/columns.h"

const char *frame_kind_name(enum frame_kind kind)
{
	static const char *const names[FRAME_KINDS] = { "call", "inline", "untraced" };

	return names[kind];
}

const char *frame_mark(enum frame_kind kind)
{
	static const char *const marks[FRAME_KINDS] = { "", " (inline)", " (untraced)" };

	return marks[kind];
}

const char *gap_name(enum gap gap)
{
	static const char *const names[] = {
		[GAP_NO_ENTRY] = "no entry",
		[GAP_NO_EXIT] = "no exit",
		[GAP_UNFINISHED] = "unfinished",
	};

	return names[gap];
}

const char *context_name(enum context context)
{
	static const char *const names[] = { "task", "softirq", "hardirq", "nmi" };

	return names[context];
}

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
