/* Holds each root call until it returns, then passes it on in one piece or drops it. */
#include "stack/root_gate.h"

#include <inttypes.h>
#include <stdio.h>

/* A track gives its array back after a root of more steps than this. */
#define RETAINED_STEPS 64

struct held_root {
	ARRAY(struct step) steps;
	size_t finished; /* steps other than the openers of frames that are still open */
	uint64_t start;
	uint64_t omitted_calls;
	size_t omitted_at; /* the step before which they are missing */
	bool passed; /* its first part has gone out */
};

struct root_gate {
	struct step_sink sink;
	struct step_sink *out;
	struct root_test test;
	struct root_totals *totals;
	ARRAY(struct held_root) roots;
	size_t finished; /* in all roots */
	size_t limit;
};

static void put_omission(struct root_gate *self, struct held_root *root, const struct step *next)
{
	char text[80];
	struct step note = {
		.at = next->at,
		.kind = STEP_NOTE,
		.depth = next->depth + (next->kind == STEP_CLOSE),
		.call_depth =
			next->call_depth + (next->kind == STEP_CLOSE && next->frame == FRAME_CALL),
		.track = next->track,
		.text = text,
	};

	snprintf(text, sizeof(text), "%" PRIu64 " earlier calls in this root are left out",
		 root->omitted_calls);
	self->totals->omitted_calls += root->omitted_calls;
	self->out->put(self->out, &note);
}

static void empty(struct root_gate *self, struct held_root *root, bool send)
{
	for (size_t i = 0; i < root->steps.count; i++) {
		if (send && root->omitted_calls && i == root->omitted_at)
			put_omission(self, root, &root->steps.at[i]);
		if (send)
			self->out->put(self->out, &root->steps.at[i]);
		step_release(&root->steps.at[i]);
	}
	self->finished -= root->finished;
	root->steps.count = root->finished = root->omitted_calls = 0;
	if (root->steps.capacity > RETAINED_STEPS) {
		free(root->steps.at);
		root->steps.at = NULL;
		root->steps.capacity = 0;
	}
}

/* Drops the frames that both opened and closed in the older half, so that the latest calls stay. */
static void omit_older_half(struct root_gate *self, struct held_root *root)
{
	struct step *steps = root->steps.at;
	size_t kept = 0, dropped = 0, next = 0;

	for (; next + 1 < root->steps.count && dropped <= root->finished / 2; next++) {
		if (steps[next].kind == STEP_OPEN) {
			steps[kept++] = steps[next];
			continue;
		}
		if (steps[next].kind == STEP_CLOSE) {
			root->omitted_calls += steps[next].frame == FRAME_CALL;
			step_release(&steps[--kept]);
			dropped++;
		}
		step_release(&steps[next]);
		dropped++;
	}
	root->omitted_at = kept;
	while (next < root->steps.count)
		steps[kept++] = steps[next++];
	root->steps.count = kept;
	root->finished -= dropped;
	self->finished -= dropped;
}

static void make_room(struct root_gate *self, uint64_t now)
{
	struct held_root *largest = self->roots.at;

	array_each(root, &self->roots) {
		if (root->finished > largest->finished)
			largest = root;
	}
	largest->passed |= !self->test.error && now - largest->start >= self->test.slower_than;
	if (largest->passed)
		empty(self, largest, true);
	else
		omit_older_half(self, largest);
}

/*
 * Follows the error down from the root, each time into the last call that returned the same one. A
 * failure beneath a call that succeeded, or followed by another like it, was handled.
 */
static void mark_origin(struct held_root *root)
{
	struct step *origin = &root->steps.at[root->steps.count - 1];

	for (size_t i = root->steps.count - 1; i--;) {
		struct step *step = &root->steps.at[i];

		if (step->kind == STEP_NOTE || step->frame != FRAME_CALL)
			continue;
		if (step->call_depth == origin->call_depth)
			break;
		if (step->kind == STEP_CLOSE && step->call_depth == origin->call_depth + 1 &&
		    step->error == origin->error && step->at.context == origin->at.context)
			origin = step;
	}
	origin->origin = true;
}

static void judge(struct root_gate *self, struct held_root *root, const struct step *close)
{
	const struct root_test *test = &self->test;
	/* A call that is still running has taken at least as long as it has been open. */
	uint64_t least = close->timed		      ? close->duration :
			 close->gap == GAP_UNFINISHED ? close->at.time - root->start :
							0;
	bool keep = root->passed || root_test_passes(test, least, close->error);

	if (keep && test->error)
		mark_origin(root);
	self->totals->seen++;
	self->totals->kept += keep;
	self->totals->undecided += !keep && close->gap != GAP_NONE && close->gap != GAP_UNFINISHED;
	root->passed = false;
	empty(self, root, keep);
}

static void put_step(struct step_sink *sink, const struct step *step)
{
	struct root_gate *self = container_of(sink, struct root_gate, sink);

	if (step->kind > STEP_NOTE || (step->kind == STEP_NOTE && !step->depth)) {
		if (step->kind != STEP_NOTE || !root_test_is_set(&self->test))
			self->out->put(self->out, step);
		return;
	}

	struct held_root *root = array_item(&self->roots, step->track);
	size_t finished = step->kind == STEP_CLOSE ? 2 : step->kind == STEP_NOTE;

	step_keep(array_add(&root->steps), step);
	root->finished += finished;
	self->finished += finished;
	if (step->kind == STEP_OPEN && !step->depth)
		root->start = step->at.time;
	else if (step->kind == STEP_CLOSE && !step->depth)
		judge(self, root, step);
	else if (self->finished > self->limit)
		make_room(self, step->at.time);
}

static void destroy(struct step_sink *sink)
{
	struct root_gate *self = container_of(sink, struct root_gate, sink);

	array_each(root, &self->roots) {
		empty(self, root, false);
		free(root->steps.at);
	}
	free(self->roots.at);
	step_sink_destroy(self->out);
	free(self);
}

struct step_sink *root_gate_create(const struct root_test *test, size_t limit,
				   struct root_totals *totals, struct step_sink *out)
{
	struct root_gate *self = NEW(struct root_gate);

	self->sink = (struct step_sink){ put_step, destroy };
	self->test = *test;
	self->limit = limit;
	self->totals = totals;
	self->out = out;
	return &self->sink;
}
