/* Finds the call in which a root's error began, as the root's steps go by. */
#include "stack/origin.h"

void origin_finder_deinit(struct origin_finder *self)
{
	free(self->calls.at);
	free(self->candidates.at);
}

static struct origin *candidate_of(const struct origin_finder *self, const struct open_call *call,
				   uint16_t error)
{
	for (size_t i = call->first_candidate; i < self->candidates.count; i++) {
		if (self->candidates.at[i].error == error)
			return &self->candidates.at[i];
	}
	return NULL;
}

static struct origin close_call(struct origin_finder *self, const struct step *close,
				uint64_t serial, uint64_t losses)
{
	const struct open_call call = self->calls.at[--self->calls.count];
	const struct origin *beneath = candidate_of(self, &call, close->error);
	bool all_seen = !call.has_gap && !close->gap && call.losses == losses &&
			(close->function->own_errors & error_bit(close->error));
	struct origin origin =
		beneath ? *beneath :
			  (struct origin){ serial, close->error,
					   all_seen ? ORIGIN_HERE : ORIGIN_AT_OR_BENEATH };
	struct open_call *parent = stack_top(&self->calls);

	self->candidates.count = call.first_candidate;
	if (!parent || parent->context != call.context)
		return origin;
	parent->has_gap |= close->gap != GAP_NONE;
	if (close->error)
		*(candidate_of(self, parent, close->error) ?: array_add(&self->candidates)) =
			origin;
	return origin;
}

struct origin origin_finder_put(struct origin_finder *self, const struct step *step,
				uint64_t serial, uint64_t losses)
{
	if (step->kind == STEP_NOTE && self->calls.count)
		stack_top(&self->calls)->has_gap = true;
	else if (step->kind == STEP_OPEN && step->frame == FRAME_CALL)
		*array_add(&self->calls) =
			(struct open_call){ self->candidates.count, losses, step->at.context };
	else if (step->kind == STEP_CLOSE && step->frame == FRAME_CALL)
		return close_call(self, step, serial, losses);
	return (struct origin){};
}

bool origin_finder_needs(const struct origin_finder *self, uint64_t serial)
{
	array_each(candidate, &self->candidates) {
		if (candidate->serial == serial)
			return true;
	}
	return false;
}
