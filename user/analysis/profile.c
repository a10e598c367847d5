/* Adds up steps by function. */
#include "analysis/profile.h"

#include "analysis/naming.h"

static struct profile_row *add_row(struct profile *self, const struct step *step)
{
	struct profile_row *row = *array_add(&self->rows) = NEW(struct profile_row);

	row->function = step->function;
	row->kind = step->frame;
	return row;
}

static struct profile_row *row_in_group(struct profile *self, const struct step *step)
{
	const struct group *group =
		grouping_find(&self->grouping, step->at.task.cgroup, step->at.group);
	uint64_t key = (uint64_t)group->id << 32 | frame_key(step->function, step->frame);
	struct profile_row *row = map_get(&self->by_group, key);

	if (!row) {
		row = add_row(self, step);
		row->group = group;
		map_put(&self->by_group, key, row);
	}
	return row;
}

static struct profile_row *row_of(struct profile *self, const struct step *step)
{
	if (self->grouping.title)
		return row_in_group(self, step);

	size_t key = frame_key(step->function, step->frame);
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
		stack->unnamed++;
	} else {
		*frame = (struct profile_frame){ .row = row_of(self, step) };
		frame->row->open++;
	}
}

/* Recursion counts once: the nearest outer frame that may be of `row` must not add `time` again. */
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

static void free_counted_by_row(struct profile_frame *frame)
{
	if (frame->counted_by_row)
		map_deinit(frame->counted_by_row, free);
	free(frame->counted_by_row);
}

/* A frame that opened without a name has just closed, and turns out to be of `row`. */
static void name_frame(struct profile_stack *stack, struct profile_frame *frame,
		       struct profile_row *row)
{
	map_each(entry, frame->counted_by_row) {
		if (entry->key == (uintptr_t)row)
			frame->counted = *(uint64_t *)entry->value;
		else
			credit_outer_call(stack, entry->key, *(uint64_t *)entry->value);
	}
	free_counted_by_row(frame);
	stack->unnamed--;
	frame->row = row;
	row->open++;
}

static void close_frame(struct profile *self, struct profile_stack *stack, const struct step *step)
{
	struct profile_frame *frame = &stack->frames.at[--stack->frames.count];
	struct profile_frame *parent = stack_top(&stack->frames);
	struct cost cost = cost_settle(step, &frame->beneath, parent ? &parent->beneath : NULL);

	if (!frame->row)
		name_frame(stack, frame, row_of(self, step));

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
	if (--row->open || stack->unnamed)
		credit_outer_call(stack, (uintptr_t)row, frame->counted);
}

void profile_put(struct profile *self, const struct step *step)
{
	if (step->kind == STEP_OPEN)
		open_frame(self, array_item(&self->tracks, step->track), step);
	else if (step->kind == STEP_CLOSE)
		close_frame(self, &self->tracks.at[step->track], step);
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

	if (!by_value && a->group)
		by_value = strcmp(a->group->label, b->group->label);
	if (by_value)
		return by_value;
	return strcmp(a->function->label, b->function->label) ?: descending(b->kind, a->kind);
}

void profile_sort(struct profile *self, enum profile_order order)
{
	array_sort(&self->rows, compare_rows, &order);
}

void profile_deinit(struct profile *self)
{
	array_each(row, &self->rows) {
		quantiles_deinit(&(*row)->durations);
		free(*row);
	}
	array_each(stack, &self->tracks) {
		array_each(frame, &stack->frames)
			free_counted_by_row(frame);
		free(stack->frames.at);
	}
	free(self->rows.at);
	free(self->by_key.at);
	map_deinit(&self->by_group, NULL);
	free(self->tracks.at);
}
