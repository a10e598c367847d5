/* Keeps a stretch of a trace's calls. */
#include "analysis/excerpt.h"

#include "base/text.h"
#include "model/columns.h"

static char *printable_copy(const char *text)
{
	char *copy = text ? must_strdup(text) : NULL;

	if (copy)
		text_make_printable(copy, strlen(copy));
	return copy;
}

static struct call *add_call(struct excerpt *self, struct call *parent, const struct step *step,
			     const char *name)
{
	struct call *call = *array_add(&self->calls) = NEW(struct call);

	call->name = printable_copy(name);
	call->at = step->at;
	call->parent = parent;
	call->depth = parent->depth + 1;
	*(parent->last_child ? &parent->last_child->next_sibling : &parent->first_child) = call;
	return parent->last_child = call;
}

static void add_shown(const struct excerpt *self, struct call *call, const struct step *step)
{
	char text[ARGS_TEXT_SIZE];

	if (!step->readings)
		return;
	readings_format(text, step->readings, step->function, self->values->pretty);
	must_append(&call->shown, "%s", text);
}

static void take_frame(struct excerpt *self, struct call *parent, struct excerpt_frame *frame)
{
	const struct step *opener = &frame->opener;
	const struct source_line *called = frame_called_at(opener);
	struct call *call = add_call(self, parent, opener, opener->function->label);
	char place[SOURCE_LINE_SIZE + 1], text[ARGS_TEXT_SIZE];

	if (called) {
		*put_source_line(place, called, self->full_source_path) = '\0';
		call->place = must_strdup(place);
	}
	call->arguments = printable_copy(step_format_values(opener, self->values, text));
	add_shown(self, call, opener);
	call->kind = opener->frame;
	call->number = frame->number;
	if (self->only && self->only->frame == frame->number)
		self->marked = call;
	frame->call = call;
	self->open++;
}

/* Takes what is not yet taken of a stack, and returns its innermost call. */
static struct call *take_stack(struct excerpt *self, struct excerpt_stack *stack)
{
	struct excerpt_frame *frames = stack->frames.at;
	size_t at = stack->frames.count;

	while (at && !frames[at - 1].call)
		at--;
	for (; at < stack->frames.count; at++)
		take_frame(self, at ? frames[at - 1].call : &self->top, &frames[at]);
	return at ? frames[at - 1].call : &self->top;
}

/* Whether the excerpt has begun, and is about this stack. */
static bool covers(const struct excerpt *self, const struct excerpt_stack *stack)
{
	if (self->frames < self->first)
		return false;
	return !self->only ||
	       (stack->frames.count && stack->frames.at[0].number == self->only->root);
}

static void open_frame(struct excerpt *self, struct excerpt_stack *stack, const struct step *step)
{
	struct excerpt_frame *frame = array_add(&stack->frames);

	*frame = (struct excerpt_frame){ .number = self->frames };
	step_keep(&frame->opener, step);
	if (covers(self, stack) && self->taken < EXCERPT_FRAMES) {
		take_stack(self, stack);
		self->taken++;
	} else if (covers(self, stack)) {
		self->more = true;
	}
	self->frames++;
}

static void close_frame(struct excerpt *self, struct excerpt_stack *stack, const struct step *step)
{
	const struct excerpt_frame *frame = &stack->frames.at[--stack->frames.count];
	struct excerpt_frame *parent = stack_top(&stack->frames);
	struct cost cost = cost_settle(step, &frame->beneath, parent ? &parent->beneath : NULL);
	struct call *call = frame->call;
	char text[ARGS_TEXT_SIZE];

	step_release(&frame->opener);
	if (!call) {
		if (parent)
			parent->omitted++;
		return;
	}
	if (may_be_renamed(&frame->opener)) {
		free(call->name);
		call->name = must_strdup(step->function->label);
	}
	call->cost = cost;
	call->gap = step->gap;
	call->failed = step->error;
	call->origin = step->origin;
	add_shown(self, call, step);
	call->retval = printable_copy(step_format_values(step, self->values, text));
	call->omitted = frame->omitted;
	self->open--;
}

static void add_note(struct excerpt *self, struct excerpt_stack *stack, const struct step *step,
		     const char *text)
{
	if (covers(self, stack) && !self->more && self->calls.count < 2 * EXCERPT_FRAMES)
		add_call(self, take_stack(self, stack), step, text)->is_note = true;
}

void excerpt_put(struct excerpt *self, const struct step *step)
{
	autofree char *loss = step->kind == STEP_LOSS ? loss_describe(step) : NULL;

	switch (step->kind) {
	case STEP_OPEN:
		open_frame(self, array_item(&self->tracks, step->track), step);
		break;
	case STEP_CLOSE:
		close_frame(self, &self->tracks.at[step->track], step);
		break;
	case STEP_NOTE:
		add_note(self, array_item(&self->tracks, step->track), step, step->text);
		break;
	case STEP_LOSS:
		add_note(self, &(struct excerpt_stack){}, step, loss);
		break;
	case STEP_TICK:
	case STEP_END:
		break;
	}
	self->complete = !self->open && (self->more || self->marked);
}

void excerpt_deinit(struct excerpt *self)
{
	array_each(call, &self->calls) {
		free((*call)->name);
		free((*call)->arguments);
		free((*call)->retval);
		free((*call)->place);
		free((*call)->shown);
		free(*call);
	}
	array_each(stack, &self->tracks) {
		array_each(frame, &stack->frames)
			step_release(&frame->opener);
		free(stack->frames.at);
	}
	free(self->calls.at);
	free(self->tracks.at);
}

struct call *call_next(const struct call *top, struct call *call, bool descend)
{
	if (descend && call->first_child)
		return call->first_child;
	while (call != top && !call->next_sibling)
		call = call->parent;
	return call == top ? NULL : call->next_sibling;
}
