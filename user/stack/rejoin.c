/* Joins the two halves of an inline frame that an interrupt has split. */
#include "stack/rejoin.h"

/* A closer is final once it has waited this long, or for this many steps. */
#define MAX_WAIT (250 * NS_PER_MS)
#define QUEUE_STEPS 16384

struct waiting_step {
	struct step step;
	enum { FINAL, TENTATIVE, CANCELLED } state;
};

struct rejoin_track {
	ARRAY(uint64_t) tentative; /* queue places of its closers; those before `head` are sent */
	uint32_t rejoined; /* frames that stay open around the steps now being sent */
};

static struct waiting_step *place_of(const struct rejoin *self, uint64_t place)
{
	return &self->queue.at[place % QUEUE_STEPS];
}

static void add(struct rejoin *self, const struct step *step, int state)
{
	size_t place = self->tail++ % QUEUE_STEPS;
	struct waiting_step *waiting = array_item(&self->queue, place);

	step_keep(&waiting->step, step);
	waiting->state = state;
}

static void send(struct rejoin *self, struct waiting_step *waiting)
{
	struct step *step = &waiting->step;

	if (step_has_track(step->kind)) {
		struct rejoin_track *track = array_item(&self->tracks, step->track);

		if (waiting->state == CANCELLED)
			track->rejoined += step->kind == STEP_CLOSE ? 1 : -1;
		step->depth += track->rejoined;
	}
	if (waiting->state != CANCELLED)
		self->out->put(self->out, step);
	step_release(step);
}

/* Sends the queue up to the first closer that is still worth waiting for. */
static void send_settled(struct rejoin *self, uint64_t now)
{
	for (; self->head != self->tail; self->head++) {
		struct waiting_step *first = place_of(self, self->head);

		if (first->state == TENTATIVE && self->tail - self->head < QUEUE_STEPS &&
		    now != UINT64_MAX && now <= first->step.at.time + MAX_WAIT)
			return;
		send(self, first);
	}
	self->route = self->out;
}

static bool continues(const struct step *opener, const struct step *close)
{
	return opener->frame == close->frame && opener->function == close->function &&
	       opener->instance == close->instance && opener->depth == close->depth;
}

/* Confirms or cancels the tentative closers of its track. Returns whether `step` reopens one. */
static bool settle(struct rejoin *self, const struct step *step)
{
	struct rejoin_track *track = array_item(&self->tracks, step->track);

	for (; track->tentative.count; track->tentative.count--) {
		uint64_t place = track->tentative.at[track->tentative.count - 1];

		if (place < self->head)
			continue;

		struct waiting_step *close = place_of(self, place);
		bool beside = step->call_depth == close->step.call_depth;

		/* The step belongs to the interrupt, so the task has not resumed yet. */
		if (step->call_depth > close->step.call_depth ||
		    (beside && step->at.context > close->step.at.context))
			return false;
		if (beside && step->kind == STEP_OPEN && continues(step, &close->step)) {
			close->state = CANCELLED;
			track->tentative.count--;
			return true;
		}
		close->state = FINAL;
	}
	return false;
}

static void put_step(struct step_sink *input, const struct step *step)
{
	struct rejoin *self = container_of(input, struct rejoin, input);
	bool is_frame = step->kind == STEP_OPEN || step->kind == STEP_CLOSE;

	/* Overdue closers go first, so that the outcome does not depend on whether ticks came. */
	send_settled(self, step->kind == STEP_END ? UINT64_MAX : step->at.time);
	add(self, step, is_frame && settle(self, step) ? CANCELLED : FINAL);
	send_settled(self, 0);
}

void rejoin_put_interrupted(struct rejoin *self, const struct step *close)
{
	struct rejoin_track *track = array_item(&self->tracks, close->track);

	/* If the latest has been sent, so have those before it. */
	if (track->tentative.count && track->tentative.at[track->tentative.count - 1] < self->head)
		track->tentative.count = 0;
	*array_add(&track->tentative) = self->tail;
	add(self, close, TENTATIVE);
	self->route = &self->input;
	send_settled(self, 0);
}

void rejoin_init(struct rejoin *self, struct step_sink *out)
{
	*self = (struct rejoin){ out, { put_step }, out };
}

void rejoin_deinit(struct rejoin *self)
{
	send_settled(self, UINT64_MAX);
	array_each(track, &self->tracks)
		free(track->tentative.at);
	free(self->tracks.at);
	free(self->queue.at);
	step_sink_destroy(self->out);
}
