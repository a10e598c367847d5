/* Learns from the first calls of a text how its indentation gives their depth. */
#include "fgraph_text/indentation.h"

#include "fgraph_text/clean.h"

#define KERNEL_WIDTH 2

/* The indentation is of no use if more than one line in this many lies between its levels. */
#define TOLERANCE 10

void indent_survey_put(struct indent_survey *self, const struct line *line)
{
	struct indent_sample *latest = array_item(&self->latest, line->at.cpu);
	int32_t step = line->indent - latest->indent;

	if (line_is_call(line) && !line->has_depth) {
		enum line_kind before =
			latest->tid == line->at.task.tid ? latest->kind : LINE_UNKNOWN;

		*array_add(&self->indents) = line->indent;
		if (before == LINE_OPEN && line->kind != LINE_CLOSE && step > 0)
			*array_add(&self->steps) = step;
		else if (before == LINE_OPEN && line->kind != LINE_CLOSE)
			self->flat++;
		else if (before == LINE_LEAF && line->kind == LINE_CLOSE && step < 0)
			*array_add(&self->returns) = -step;
	}
	*latest = (struct indent_sample){ line->indent, line->at.task.tid, line->kind };
}

void indent_survey_deinit(struct indent_survey *self)
{
	free(self->indents.at);
	free(self->steps.at);
	free(self->returns.at);
	free(self->latest.at);
	*self = (struct indent_survey){};
}

static int32_t modulo(int32_t value, int32_t divisor)
{
	return (value % divisor + divisor) % divisor;
}

/* The commonest of the values modulo `divisor`, and of those the least. */
static int32_t commonest(const int32_t *values, size_t count, int32_t divisor)
{
	int32_t greatest = 0, best = 0;

	for (size_t i = 0; i < count; i++)
		greatest = MAX(greatest, modulo(values[i], divisor));

	autofree size_t *counts = must_alloc(greatest + 1, sizeof(*counts));

	for (size_t i = 0; i < count; i++)
		counts[modulo(values[i], divisor)]++;
	for (int32_t value = 1; value <= greatest; value++)
		best = counts[value] > counts[best] ? value : best;
	return best;
}

/* Puts levels of `width` where most lines are. Returns how many lines are elsewhere. */
static size_t fit(const struct indent_survey *self, int32_t width, int32_t *least)
{
	int32_t offset = commonest(self->indents.at, self->indents.count, width);
	size_t strays = 0;

	*least = INT32_MAX;
	array_each(indent, &self->indents) {
		if (modulo(*indent, width) == offset)
			*least = MIN(*least, *indent);
		else
			strays++;
	}
	return strays;
}

struct indentation indent_survey_conclude(const struct indent_survey *self, bool anchored)
{
	const int32_t unbounded = CLEAN_LINE_SIZE(LINE_LIMIT);
	int32_t width = commonest(self->steps.at, self->steps.count, unbounded)		    ?:
				commonest(self->returns.at, self->returns.count, unbounded) ?:
				KERNEL_WIDTH;
	int32_t least, least_of_kernel;

	if (self->flat > self->steps.count)
		return (struct indentation){};
	if (!self->indents.count)
		return (struct indentation){ .width = KERNEL_WIDTH };

	size_t strays = fit(self, width, &least);

	/* Text from which lines were filtered out skips levels. */
	if (strays && width % KERNEL_WIDTH == 0 && !fit(self, KERNEL_WIDTH, &least_of_kernel)) {
		width = KERNEL_WIDTH;
		least = least_of_kernel;
		strays = 0;
	}
	if (strays * TOLERANCE > self->indents.count)
		return (struct indentation){ .uneven = true };
	/* If the outermost line is whole levels past the columns, its callers are not shown. */
	return (struct indentation){ anchored && least > 0 ? least % width : least, width };
}
