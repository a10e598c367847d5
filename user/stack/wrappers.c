/* Takes out the frames of __se_sys_NAME and __do_sys_NAME, and moves up what lies beneath them. */
#include "stack/wrappers.h"

#include "arch/syscall_names.h"

struct folded_frame {
	bool folded;
	uint32_t frames_above; /* that were folded, with this one */
	uint16_t calls_above;
	enum origin_mark origin; /* of a folded call beneath, which this one stands for */
};

struct folded_track {
	ARRAY(struct folded_frame) frames;
};

struct wrapper_folder {
	struct step_sink sink;
	struct step_sink *out;
	ARRAY(struct folded_track) tracks;
};

static bool is_wrapper(const struct step *open)
{
	return open->depth && !open->readings && syscall_is_wrapper(open->function->name);
}

static void put_step(struct step_sink *sink, const struct step *original)
{
	struct wrapper_folder *self = container_of(sink, struct wrapper_folder, sink);

	if (!step_has_track(original->kind))
		return self->out->put(self->out, original);

	struct folded_track *track = array_item(&self->tracks, original->track);
	struct folded_frame own = {};
	struct step step = *original;

	if (step.kind == STEP_CLOSE)
		own = track->frames.at[--track->frames.count];

	struct folded_frame *parent = stack_top(&track->frames);

	step.depth -= parent ? parent->frames_above : 0;
	step.call_depth -= parent ? parent->calls_above : 0;
	step.origin = step.origin ?: own.origin;
	if (step.kind == STEP_CLOSE && own.folded && parent)
		parent->origin = parent->origin ?: step.origin;
	if (step.kind == STEP_OPEN) {
		own.folded = is_wrapper(original);
		own.frames_above = original->depth - step.depth + own.folded;
		own.calls_above = original->call_depth - step.call_depth +
				  (own.folded && step.frame == FRAME_CALL);
		*array_add(&track->frames) = own;
	}
	if (!own.folded)
		self->out->put(self->out, &step);
}

static void destroy(struct step_sink *sink)
{
	struct wrapper_folder *self = container_of(sink, struct wrapper_folder, sink);

	array_each(track, &self->tracks)
		free(track->frames.at);
	free(self->tracks.at);
	step_sink_destroy(self->out);
	free(self);
}

struct step_sink *wrapper_folder_create(struct step_sink *out)
{
	return &NEW_WITH(struct wrapper_folder, { put_step, destroy }, out)->sink;
}
