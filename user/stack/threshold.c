/*
 * Drops the calls that were quicker than a threshold. An opener waits until something beneath it,
 * or its own closer, proves worth keeping.
 */
#include "stack/threshold.h"

struct track {
	ARRAY(struct step) waiting; /* the openers of the innermost frames */
};

struct threshold {
	struct step_sink sink;
	struct step_sink *out;
	uint64_t least;
	ARRAY(struct track) tracks;
};

static void send_openers(struct threshold *self, struct track *track)
{
	array_each(opener, &track->waiting) {
		self->out->put(self->out, opener);
		step_release(opener);
	}
	track->waiting.count = 0;
}

static void put_step(struct step_sink *sink, const struct step *step)
{
	struct threshold *self = container_of(sink, struct threshold, sink);

	if (!step_has_track(step->kind)) {
		self->out->put(self->out, step);
		return;
	}

	struct track *track = array_item(&self->tracks, step->track);

	if (step->kind == STEP_OPEN) {
		step_keep(array_add(&track->waiting), step);
		return;
	}

	bool quick = step->frame != FRAME_CALL ||
		     (step->timed && step->duration < self->least && !step->origin);

	if (step->kind == STEP_CLOSE && track->waiting.count && quick) {
		step_release(&track->waiting.at[--track->waiting.count]);
		return;
	}
	send_openers(self, track);
	self->out->put(self->out, step);
}

static void destroy(struct step_sink *sink)
{
	struct threshold *self = container_of(sink, struct threshold, sink);

	array_each(track, &self->tracks) {
		array_each(opener, &track->waiting)
			step_release(opener);
		free(track->waiting.at);
	}
	free(self->tracks.at);
	step_sink_destroy(self->out);
	free(self);
}

struct step_sink *threshold_create(uint64_t least, struct step_sink *out)
{
	return &NEW_WITH(struct threshold, { put_step, destroy }, out, least)->sink;
}
