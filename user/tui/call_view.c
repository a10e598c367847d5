/* Lists an excerpt's calls, as far as they are unfolded. */
#include "tui/call_view.h"

#include "model/columns.h"

#define DURATION_WIDTH 14
#define DURATION_SIZE 32

/* Puts the cursor on `wanted`, or on the caller that it is folded into. */
static void list_rows(struct call_view *self, const struct call *wanted)
{
	struct call *top = &self->excerpt->top;

	top->unfolded = true;
	for (const struct call *outer = wanted; outer; outer = outer->parent) {
		if (!outer->unfolded)
			wanted = outer;
	}
	self->rows.count = self->view.cursor = 0;
	for (struct call *call = top; (call = call_next(top, call, call->unfolded));) {
		if (call == wanted)
			self->view.cursor = self->rows.count;
		*array_add(&self->rows) = call;
	}
	self->view.count = self->rows.count;
}

static void reveal(struct call_view *self, struct call *call)
{
	for (struct call *outer = call->parent; outer; outer = outer->parent)
		outer->unfolded = true;
	list_rows(self, call);
}

static void fold_beneath(struct call *top, bool unfolded)
{
	for (struct call *call = top; call; call = call_next(top, call, true))
		call->unfolded = unfolded;
}

static void fold(struct view *view, enum fold fold)
{
	struct call_view *self = container_of(view, struct call_view, view);
	struct call *call = self->rows.at[view->cursor];

	switch (fold) {
	case FOLD_OPEN_ALL:
	case FOLD_CLOSE_ALL:
		fold_beneath(&self->excerpt->top, fold == FOLD_OPEN_ALL);
		break;
	case FOLD_TOGGLE_BENEATH:
		fold_beneath(call, !call->unfolded);
		break;
	case FOLD_TOGGLE:
	case FOLD_OPEN:
	case FOLD_CLOSE:
		if (fold == FOLD_CLOSE && !(call->unfolded && call->first_child) && call->depth > 1)
			call = call->parent;
		else
			call->unfolded = fold == FOLD_TOGGLE ? !call->unfolded : fold == FOLD_OPEN;
	}
	list_rows(self, call);
}

static char *format_call(const struct call_view *self, const struct call *call)
{
	const char *gap = gap_names[call->gap] ?: origin_names[call->origin];
	const char *place = *self->source_lines ? call->place : NULL;
	autofree char *omitted =
		call->omitted ?
			must_format(" (%" PRIu64 " more beneath it not loaded)", call->omitted) :
			NULL;

	if (call->is_note)
		return must_format("/* %s */", call->name);

	autofree char *head = call->kind == FRAME_CALL ?
				      must_format("%s(%s)", call->name, call->arguments ?: "") :
				      must_format("%s%s", call->name, frame_marks[call->kind]);

	return must_format("%s%s%s%s%s%s%s%s%s%s", head, call->retval ? " = " : "",
			   call->retval ?: "", gap ? " (" : "", gap ?: "", gap ? ")" : "",
			   call->shown ?: "", place ? " " : "", place ?: "", omitted ?: "");
}

static char *format_row(const struct view *view, size_t index, enum colour *colour)
{
	const struct call_view *self = container_of(view, struct call_view, view);
	const struct call *call = self->rows.at[index];
	autofree char *text = format_call(self, call);
	char duration[DURATION_SIZE] = "", task[TASK_NAME_SIZE] = "";

	if (!call->is_note)
		task_name(task, &call->at.task);
	if (!call->is_note && call->kind == FRAME_CALL && call->cost.outcome == OUTCOME_TIMED)
		*put_duration(duration, call->cost.duration, true) = '\0';
	*colour = call->is_note || call->gap ? COLOUR_TROUBLE :
		  call->failed		     ? COLOUR_HOT :
		  call->kind != FRAME_CALL   ? COLOUR_INLINE :
					       COLOUR_PLAIN;
	return must_format("%3u) %-23s %-*s|%*c %s", call->at.cpu, task, DURATION_WIDTH, duration,
			   2 * (int)call->depth, fold_sign(call->first_child, call->unfolded),
			   text);
}

static char *format_titles(const struct view *view)
{
	return must_format("%-4s %-23s %-*s|   %s", " CPU", "Task", DURATION_WIDTH, "  Duration",
			   "Function calls");
}

void call_view_init(struct call_view *self, const bool *source_lines)
{
	*self = (struct call_view){
		.view = { .titles = format_titles, .row = format_row, .fold = fold },
		.source_lines = source_lines,
	};
}

void call_view_deinit(struct call_view *self)
{
	if (self->excerpt)
		excerpt_deinit(self->excerpt);
	free(self->excerpt);
	free(self->rows.at);
}

void call_view_show(struct call_view *self, struct excerpt *excerpt)
{
	call_view_deinit(self);
	call_view_init(self, self->source_lines);
	self->excerpt = excerpt;
	if (excerpt->marked) {
		excerpt->marked->unfolded = true;
		reveal(self, excerpt->marked);
	} else {
		list_rows(self, NULL);
	}
}

static bool contains(const struct call_view *self, const struct call *call, const char *text)
{
	autofree char *line = format_call(self, call);

	return strstr(line, text);
}

bool call_view_find(struct call_view *self, const char *text, bool forwards)
{
	if (!self->view.count)
		return false;

	struct call *top = &self->excerpt->top, *from = self->rows.at[self->view.cursor];
	struct call *call = from, *found = NULL;

	/* Once round, from the cursor back to it: the first match is next, the last previous. */
	do {
		call = call_next(top, call, true) ?: top->first_child;
		if ((call != from || !found) && contains(self, call, text))
			found = call;
	} while (call != from && !(found && forwards));
	if (found)
		reveal(self, found);
	return found;
}
