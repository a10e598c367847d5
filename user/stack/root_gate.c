/* Holds each root call until it returns, then passes it on in one piece or drops it. */
#include "stack/root_gate.h"

#include "filter/root_test.h"
#include "stack/origin.h"
#include "stack/step_queue.h"

#define ROOT_GATE_STEPS 200000
#define ROOT_GATE_BYTES (512 << 20)
/* Fewer steps than this are not worth compressing. */
#define LEAST_PACK 16

struct gated_root {
	struct step_queue steps;
	struct origin_finder finder;
	uint64_t start;
	bool passed; /* its first part has gone out */
};

struct root_gate {
	struct step_sink sink;
	struct step_sink *out;
	struct root_test test;
	struct root_limits limits;
	struct root_totals *totals;
	ARRAY(struct gated_root) roots;
	size_t added; /* steps held since the last make_room() */
	size_t packed_bytes;
	uint64_t serial; /* of the latest step, from 1 */
	uint64_t made_room_at; /* the serial at the last make_room() */
	uint64_t losses;
	struct origin origin; /* of the root that is going out */
};

static void put_omission(struct root_gate *self, struct step *loss)
{
	uint64_t calls = loss->lost_events / 2;
	struct step note = *loss;
	char text[80];

	snprintf(text, sizeof(text), "%" PRIu64 " earlier calls in this root are left out", calls);
	note.kind = STEP_NOTE;
	note.text = text;
	self->totals->omitted_calls += calls;
	self->out->put(self->out, loss);
	self->out->put(self->out, &note);
}

static void send(void *context, struct held_step *held)
{
	struct root_gate *self = context;

	if (held->step.kind == STEP_LOSS) {
		put_omission(self, &held->step);
		return;
	}
	if (held->serial == self->origin.serial)
		held->step.origin = self->origin.certainty;
	self->out->put(self->out, &held->step);
}

static void empty(struct root_gate *self, struct gated_root *root, bool keep)
{
	const struct held_step *recent = root->steps.recent.at;

	for (size_t i = root->steps.recent.count; i-- && recent[i].serial > self->made_room_at;)
		self->added--;
	self->packed_bytes -= root->steps.packed_bytes;
	step_queue_drain(&root->steps, keep ? send : NULL, self);
}

static bool may_be_origin(void *root, const struct held_step *close)
{
	return close->step.error &&
	       origin_finder_needs(&((struct gated_root *)root)->finder, close->serial);
}

static void make_room(struct root_gate *self, uint64_t now)
{
	const struct step so_far = { .at.time = now, .gap = GAP_UNFINISHED };

	array_each(root, &self->roots) {
		struct step_queue *steps = &root->steps;

		if (steps->recent.count < MIN(LEAST_PACK, self->limits.steps))
			continue;
		root->passed |= root_test_passes(&self->test, &so_far, root->start);
		if (root->passed) {
			empty(self, root, true);
		} else if (self->packed_bytes < self->limits.packed_bytes) {
			self->packed_bytes -= steps->packed_bytes;
			step_queue_pack(steps);
			self->packed_bytes += steps->packed_bytes;
		} else {
			step_queue_thin(steps, steps->recent.count / 2, may_be_origin, root);
		}
	}
	self->added = 0;
	self->made_room_at = self->serial;
}

static void judge(struct root_gate *self, struct gated_root *root, const struct step *close)
{
	bool keep = root->passed || root_test_passes(&self->test, close, root->start);

	self->totals->seen++;
	self->totals->kept += keep;
	self->totals->undecided += !keep && close->gap != GAP_NONE && close->gap != GAP_UNFINISHED;
	root->passed = false;
	empty(self, root, keep);
}

static void put_step(struct step_sink *sink, const struct step *step)
{
	struct root_gate *self = container_of(sink, struct root_gate, sink);

	if (!step_has_track(step->kind) || (step->kind == STEP_NOTE && !step->depth)) {
		self->losses += step->kind == STEP_LOSS;
		if (step->kind != STEP_NOTE || !root_test_is_set(&self->test))
			self->out->put(self->out, step);
		return;
	}

	struct gated_root *root = array_item(&self->roots, step->track);

	step_queue_add(&root->steps, step, ++self->serial);
	self->added++;
	if (self->test.error || self->test.marks_origins)
		self->origin = origin_finder_put(&root->finder, step, self->serial, self->losses);
	if (step->kind == STEP_OPEN && !step->depth)
		root->start = step->at.time;
	else if (step->kind == STEP_CLOSE && !step->depth)
		judge(self, root, step);
	else if (self->added > self->limits.steps)
		make_room(self, step->at.time);
}

static void destroy(struct step_sink *sink)
{
	struct root_gate *self = container_of(sink, struct root_gate, sink);

	array_each(root, &self->roots) {
		step_queue_deinit(&root->steps);
		origin_finder_deinit(&root->finder);
	}
	free(self->roots.at);
	step_sink_destroy(self->out);
	free(self);
}

struct step_sink *root_gate_create(const struct root_test *test, const struct root_limits *limits,
				   struct root_totals *totals, struct step_sink *out)
{
	const struct root_limits usual = { ROOT_GATE_STEPS, ROOT_GATE_BYTES };

	return &NEW_WITH(struct root_gate, { put_step, destroy }, out, *test,
			 limits ? *limits : usual, totals)
			->sink;
}
