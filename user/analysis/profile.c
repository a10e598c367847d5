/* Adds up steps by function. */
#include "analysis/profile.h"

#include <string.h>

#include "analysis/naming.h"
#include "base/text.h"

static struct profile_row *add_row(struct profile *self, const struct step *step)
{
	struct profile_row *row = *array_add(&self->rows) = NEW(struct profile_row);

	row->function = step->function;
	row->kind = step->frame;
	return row;
}

static struct profile_row *row_in_container(struct profile *self, const struct step *step)
{
	const char *label = cgroup_label(step->at.task.cgroup);
	uint64_t key = text_hash(label, strlen(label)) ^ frame_key(step);
	struct profile_row *row;

	for (; (row = map_get(&self->by_label, key)); key++) {
		if (row->function == step->function && row->kind == step->frame &&
		    strcmp(row->container, label) == 0)
			return row;
	}
	row = add_row(self, step);
	row->container = label;
	map_put(&self->by_label, key, row);
	return row;
}

static struct profile_row *row_of(struct profile *self, const struct step *step)
{
	if (self->by_container)
		return row_in_container(self, step);

	size_t key = frame_key(step);
	struct profile_row **row = array_item(&self->by_key, key);

	if (!*row)
		*row = add_row(self, step);
	return *row;
}

static void open_frame(struct profile *self, struct profile_stack *stack, const struct step *step)
{
	struct profile_frame *frame = array_add(&stack->frames);

	if (may_be_renamed(step)) {
		*frame = (struct profile_frame){ .counted_by_row = NEW(struct map) };
		stack->in_doubt++;
	} else {
		*frame = (struct profile_frame){ .row = row_of(self, step) };
		frame->row->open++;
	}
}

/* Tells the nearest open frame that is, or may be, of `row` that `time` in it has been counted. */
static void credit_outer_call(struct profile_stack *stack, uintptr_t row, uint64_t time)
{
	for (size_t i = stack->frames.count; i--;) {
		struct profile_frame *frame = &stack->frames.at[i];

		if ((uintptr_t)frame->row == row) {
			frame->counted += time;
			return;
		}
		if (frame->counted_by_row) {
			uint64_t *counted = map_get(frame->counted_by_row, row) ?: NEW(uint64_t);

			*counted += time;
			map_put(frame->counted_by_row, row, counted);
			return;
		}
	}
}

static void forget_doubt(struct profile_frame *frame)
{
	if (frame->counted_by_row)
		map_deinit(frame->counted_by_row, free);
	free(frame->counted_by_row);
}

/* `frame` has just left the stack. */
static void settle_doubt(struct profile_stack *stack, struct profile_frame *frame,
			 struct profile_row *row)
{
	map_each(entry, frame->counted_by_row) {
		if (entry->key == (uintptr_t)row)
			frame->counted = *(uint64_t *)entry->value;
		else
			credit_outer_call(stack, entry->key, *(uint64_t *)entry->value);
	}
	forget_doubt(frame);
	stack->in_doubt--;
	frame->row = row;
	row->open++;
}

static void close_frame(struct profile *self, struct profile_stack *stack, const struct step *step)
{
	struct profile_frame *frame = &stack->frames.at[--stack->frames.count];
	struct profile_frame *parent = stack_top(&stack->frames);
	struct cost cost = cost_settle(step, &frame->beneath, parent ? &parent->beneath : NULL);

	if (!frame->row)
		settle_doubt(stack, frame, row_of(self, step));

	struct profile_row *row = frame->row;

	coverage_add_close(&self->coverage, step);
	row->incomplete += cost.outcome == OUTCOME_INCOMPLETE;
	row->count += cost.outcome != OUTCOME_INCOMPLETE;
	row->errors += cost.outcome != OUTCOME_INCOMPLETE && step->error;
	if (cost.outcome == OUTCOME_TIMED) {
		/* Inner calls count as they close, since the outer one may never be whole. */
		row->total += cost.total - frame->counted;
		row->self += cost.self;
		frame->counted = cost.total;
		quantiles_add(&row->durations, cost.duration);
	}
	if (--row->open || stack->in_doubt)
		credit_outer_call(stack, (uintptr_t)row, frame->counted);
}

void profile_put(struct profile *self, const struct step *step)
{
	if (step->kind == STEP_OPEN)
		open_frame(self, array_item(&self->tracks, step->track), step);
	else if (step->kind == STEP_CLOSE)
		close_frame(self, &self->tracks.at[step->track], step);
	else if (step->kind == STEP_LOSS)
		coverage_add_loss(&self->coverage, step);
}

static uint64_t sort_value(const struct profile_row *row, enum profile_order order)
{
	const uint64_t values[] = {
		[BY_TOTAL] = row->total,
		[BY_SELF] = row->self,
		[BY_AVERAGE] = quantiles_mean(&row->durations),
		[BY_MAX] = row->durations.max,
		[BY_COUNT] = row->count,
		[BY_NAME] = 0,
	};

	return values[order];
}

static int compare_rows(const void *left, const void *right, void *key)
{
	const struct profile_row *a = *(void *const *)left, *b = *(void *const *)right;
	enum profile_order order = *(enum profile_order *)key;
	int by_value = descending(sort_value(a, order), sort_value(b, order));

	if (!by_value && a->container)
		by_value = strcmp(a->container, b->container);
	if (by_value)
		return by_value;
	return strcmp(a->function->label, b->function->label) ?: descending(b->kind, a->kind);
}

void profile_sort(struct profile *self, enum profile_order order)
{
	if (self->rows.count)
		qsort_r(self->rows.at, self->rows.count, sizeof(void *), compare_rows, &order);
}

void profile_deinit(struct profile *self)
{
	array_each(row, &self->rows) {
		quantiles_deinit(&(*row)->durations);
		free(*row);
	}
	array_each(stack, &self->tracks) {
		array_each(frame, &stack->frames)
			forget_doubt(frame);
		free(stack->frames.at);
	}
	free(self->rows.at);
	free(self->by_key.at);
	map_deinit(&self->by_label, NULL);
	free(self->tracks.at);
}
