/* The steps of one root until it is kept or dropped. The older ones may be compressed. */
#include "stack/step_queue.h"

#include <zstd.h>

#include "base/bytes.h"

/* A queue gives its array back after a root of more steps than this. */
#define RETAINED_STEPS 64
#define STEPS_PER_PACK 4096

/* Keeps what follows aligned, so that it can be used where it lies. */
static size_t padded(size_t size)
{
	return roundup(size, sizeof(uint64_t));
}

static void append(struct bytes *raw, const void *data, size_t size)
{
	array_reserve(raw, raw->count + padded(size));
	memcpy(raw->at + raw->count, data, size);
	raw->count += padded(size);
}

/* Each step is followed by what it points to. Its time and serial count from the step before. */
static void pack(struct step_queue *self, const struct held_step *steps, size_t count)
{
	autofree struct bytes raw = {};

	for (size_t i = 0; i < count; i++) {
		const struct step *step = &steps[i].step;
		struct held_step flat = steps[i];

		flat.serial -= i ? steps[i - 1].serial : 0;
		flat.step.at.time -= i ? steps[i - 1].step.at.time : 0;
		/* Addresses compress badly, and unpack() needs only to tell them from NULL. */
		if (step->form != FORM_RETVAL && step->text)
			flat.step.text = "";
		append(&raw, &flat, sizeof(flat));
		if (step->form == FORM_ARGUMENTS)
			append(&raw, step->arguments, arguments_size(step->arguments));
		if (step->form == FORM_TEXT && step->text)
			append(&raw, step->text, strlen(step->text) + 1);
		if (step->backtrace)
			append(&raw, step->backtrace, backtrace_size(step->backtrace));
		if (step->readings)
			append(&raw, step->readings, step->readings->size);
		step_release(step);
	}

	autofree void *room = must_alloc(ZSTD_compressBound(raw.count), 1);
	size_t size = ZSTD_compress(room, ZSTD_compressBound(raw.count), raw.at, raw.count, 1);

	/* With that much room, only a lack of memory can fail it. */
	if (ZSTD_isError(size))
		abort();
	*array_add(&self->packs) = (struct step_pack){ must_copy(room, size), size };
	self->packed_bytes += size;
}

static void unpack(const struct step_pack *packed, void (*take)(void *, struct held_step *),
		   void *context)
{
	size_t size = ZSTD_getFrameContentSize(packed->bytes, packed->size);
	autofree char *raw = must_alloc(size, 1);
	uint64_t serial = 0, time = 0;

	if (ZSTD_decompress(raw, size, packed->bytes, packed->size) != size)
		abort();
	for (char *at = raw; at < raw + size;) {
		struct held_step *held = (struct held_step *)at;

		at += sizeof(*held);
		held->serial = serial += held->serial;
		held->step.at.time = time += held->step.at.time;
		if (held->step.form == FORM_ARGUMENTS) {
			held->step.arguments = arguments_relocate((struct arguments *)at);
			at += padded(arguments_size(held->step.arguments));
		}
		if (held->step.form == FORM_TEXT && held->step.text) {
			held->step.text = at;
			at += padded(strlen(at) + 1);
		}
		if (held->step.backtrace) {
			held->step.backtrace = (struct backtrace *)at;
			at += backtrace_size(held->step.backtrace);
		}
		if (held->step.readings) {
			held->step.readings = (struct readings *)at;
			at += held->step.readings->size;
		}
		take(context, held);
	}
}

static void forget_recent(struct step_queue *self)
{
	self->recent.count = 0;
	if (self->recent.capacity > RETAINED_STEPS)
		array_release(&self->recent);
}

void step_queue_pack(struct step_queue *self)
{
	for (size_t done = 0; done < self->recent.count; done += STEPS_PER_PACK)
		pack(self, self->recent.at + done, MIN(self->recent.count - done, STEPS_PER_PACK));
	forget_recent(self);
}

void step_queue_thin(struct step_queue *self, size_t spared,
		     bool (*is_needed)(void *, const struct held_step *), void *context)
{
	struct held_step *steps = self->recent.at;
	size_t kept = 0, end = self->recent.count - MIN(spared, self->recent.count);
	uint64_t events = 0;

	for (size_t i = 0; i < end; i++) {
		const struct step *step = &steps[i].step;

		if (step->kind == STEP_LOSS) {
			events += step->lost_events;
		} else if (step->kind == STEP_NOTE) {
			step_release(step);
		} else if (step->kind == STEP_CLOSE && kept &&
			   steps[kept - 1].step.kind == STEP_OPEN &&
			   !is_needed(context, &steps[i])) {
			events += step->frame == FRAME_CALL ? 2 : 0;
			step_release(&steps[--kept].step);
			step_release(step);
		} else {
			steps[kept++] = steps[i];
		}
	}
	/* At least one step has gone, so there is room for this one. */
	if (events) {
		const struct step *next = &steps[end].step;
		bool closes = next->kind == STEP_CLOSE;

		steps[kept++] = (struct held_step){ {
			.at = next->at,
			.kind = STEP_LOSS,
			.depth = next->depth + closes,
			.call_depth = next->call_depth + (closes && next->frame == FRAME_CALL),
			.track = next->track,
			.lost_events = events,
		} };
	}
	memmove(steps + kept, steps + end, (self->recent.count - end) * sizeof(*steps));
	self->recent.count -= end - kept;
}

void step_queue_drain(struct step_queue *self, void (*take)(void *, struct held_step *),
		      void *context)
{
	array_each(packed, &self->packs) {
		if (take)
			unpack(packed, take, context);
		free(packed->bytes);
	}
	array_each(held, &self->recent) {
		if (take)
			take(context, held);
		step_release(&held->step);
	}
	self->packs.count = self->packed_bytes = 0;
	forget_recent(self);
}

void step_queue_deinit(struct step_queue *self)
{
	step_queue_drain(self, NULL, NULL);
	free(self->packs.at);
	free(self->recent.at);
}
