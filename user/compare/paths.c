/* Gathers the call paths of two traces in one tree. */
#include "compare/paths.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

struct open_frame {
	struct path *path; /* of the nearest frame that counts */
	uint64_t ignored_time;
	bool counts;
	bool ignored; /* an interrupt, or beneath one */
};

struct track {
	ARRAY(struct open_frame) frames;
};

struct renaming {
	const struct function *function; /* NULL to leave it out */
	bool known;
};

struct paths_sink {
	struct step_sink sink;
	struct paths *paths;
	int side;
	ARRAY(struct track) tracks;
	ARRAY(struct renaming) names; /* by function id */
};

void paths_deinit(struct paths *self)
{
	for (int side = 0; side < SIDES; side++)
		free(self->left_out[side].at);
	free(self->all.at);
	map_deinit(&self->children, free);
	code_deinit(&self->code);
}

static struct path *child_of(struct paths *self, struct path *parent,
			     const struct function *function, enum frame_kind frame)
{
	for (uint64_t key = (uintptr_t)parent * UINT64_C(0x100000001b3) +
			    4 * (uint64_t)function->id + frame;
	     ; key++) {
		struct path *path = map_get(&self->children, key);

		if (!path) {
			path = *array_add(&self->all) = NEW(struct path);
			*path = (struct path){ function, parent, .frame = frame };
			map_put(&self->children, key, path);
		}
		if (path->parent == parent && path->function == function && path->frame == frame)
			return path;
	}
}

/* A level above the roots, which has no calls of its own. */
static struct path *heading(struct paths *self, struct path *parent, const char *kind,
			    uint32_t number)
{
	char name[32];
	int length = snprintf(name, sizeof(name), "[%s %d]", kind, (int)number);

	return child_of(self, parent, code_function(&self->code, name, length, NULL), FRAME_CALL);
}

/* Modules are left out of names, as trace-cmd never prints them. */
static const struct function *rename_function(struct paths_sink *self,
					      const struct function *function)
{
	struct paths *paths = self->paths;
	struct renaming *renaming = array_item(&self->names, function->id);

	if (!renaming->known) {
		const char *name = paths->namer ?
					   paths->namer(paths->context, self->side, function) :
					   function->name;

		renaming->known = true;
		if (name)
			renaming->function = code_function(
				&paths->code, name,
				paths->options.clones ? strlen(name) : function_stem_length(name),
				NULL);
	}
	return renaming->function;
}

static void open_frame(struct paths_sink *self, struct track *track, const struct step *step)
{
	struct paths *paths = self->paths;
	struct open_frame frame = { &paths->top };

	if (track->frames.count)
		frame = track->frames.at[track->frames.count - 1];
	frame.ignored |= !paths->options.irqs && step->at.context != CONTEXT_TASK;

	bool shown = !frame.ignored && (step->frame == FRAME_CALL || paths->options.inlines);
	const struct function *function = shown ? rename_function(self, step->function) : NULL;

	if (shown && !function && step->frame == FRAME_CALL)
		++*array_item(&paths->left_out[self->side], step->function->id);
	if (function && frame.path == &paths->top) {
		if (paths->options.cpus)
			frame.path = heading(paths, frame.path, "CPU", step->at.cpu);
		if (paths->options.ids)
			frame.path = heading(paths, frame.path, "thread", step->at.task.tid);
	}
	if (function)
		frame.path = child_of(paths, frame.path, function, step->frame);
	frame.counts = function;
	frame.ignored_time = 0;
	*array_add(&track->frames) = frame;
}

static void close_frame(struct paths_sink *self, struct track *track, const struct step *step)
{
	const struct open_frame *frame = &track->frames.at[--track->frames.count];
	struct path *path = frame->path;

	if (track->frames.count)
		track->frames.at[track->frames.count - 1].ignored_time +=
			frame->ignored && step->timed ? step->duration : frame->ignored_time;
	/* A level that text only implies, and never closes, is no call that it saw. */
	if (!frame->counts ||
	    ((step->written & WRITTEN_IMPLIED) && !(step->written & WRITTEN_TEXT)))
		return;
	path->calls[self->side]++;
	path->timed[self->side] += step->timed;
	if (step->timed)
		path->time[self->side] += step->duration - MIN(step->duration, frame->ignored_time);
}

static void put_step(struct step_sink *sink, const struct step *step)
{
	struct paths_sink *self = container_of(sink, struct paths_sink, sink);

	if (step->kind == STEP_OPEN)
		open_frame(self, array_item(&self->tracks, step->track), step);
	else if (step->kind == STEP_CLOSE)
		close_frame(self, &self->tracks.at[step->track], step);
}

static void destroy(struct step_sink *sink)
{
	struct paths_sink *self = container_of(sink, struct paths_sink, sink);

	array_each(track, &self->tracks)
		free(track->frames.at);
	free(self->tracks.at);
	free(self->names.at);
	free(self);
}

struct step_sink *paths_sink_create(struct paths *paths, int side)
{
	struct paths_sink *self = NEW(struct paths_sink);

	*self = (struct paths_sink){ { put_step, destroy }, paths, side };
	return &self->sink;
}

size_t path_ancestry(const struct path *path, const struct path ***ancestry)
{
	size_t count = 0;

	for (const struct path *at = path; at->parent; at = at->parent)
		count++;
	*ancestry = must_alloc(count, sizeof(**ancestry));
	for (size_t i = count; i--; path = path->parent)
		(*ancestry)[i] = path;
	return count;
}
