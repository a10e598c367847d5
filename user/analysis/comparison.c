/* Merges the calls of two traces by their paths. */
#include "analysis/comparison.h"

#include "analysis/cost.h"
#include "analysis/naming.h"

struct open_frame {
	struct path_pair *path; /* of the nearest frame that counts */
	uint64_t ignored_time;
	bool counts;
	bool ignored; /* an interrupt, or beneath one */
};

struct track {
	ARRAY(struct open_frame) frames;
	uint64_t root; /* the number of the root that is open, or 0 */
};

struct renaming {
	const struct function *function; /* NULL to leave it out */
	bool known;
};

struct comparison_sink {
	struct step_sink sink;
	struct comparison *comparison;
	int side;
	ARRAY(struct track) tracks;
	ARRAY(struct renaming) names; /* by function id */
};

void comparison_deinit(struct comparison *self)
{
	for (int side = 0; side < SIDES; side++)
		free(self->left_out[side].at);
	free(self->all.at);
	array_each(label, &self->labels)
		label_destroy(*label);
	free(self->labels.at);
	path_free_beneath(&self->top.node);
	forest_deinit(&self->forest);
	code_deinit(&self->code);
}

static bool is_nameless(const struct function *function)
{
	return strcmp(function->name, "?") == 0;
}

static struct path_pair *child_of(struct comparison *self, struct path_pair *parent,
				  const struct function *function, enum frame_kind frame)
{
	size_t key = frame_key(function, frame);
	struct label **label = array_item(&self->labels, key);

	if (!*label)
		*label = label_create(function, frame, "", key);

	struct path_pair *pair = container_of(forest_child(&self->forest, &parent->node, *label),
					      struct path_pair, node);

	if (!pair->function) {
		pair->function = function;
		pair->unplaced = parent->unplaced || is_nameless(function);
		*array_add(&self->all) = pair;
	}
	return pair;
}

/* A level above the roots, which has no calls of its own. */
static struct path_pair *heading(struct comparison *self, struct path_pair *parent,
				 const char *kind, uint32_t number)
{
	char name[32];
	int length = snprintf(name, sizeof(name), "[%s %d]", kind, (int)number);

	return child_of(self, parent, code_function(&self->code, name, length, NULL), FRAME_CALL);
}

/* Modules are left out of names, as trace-cmd never prints them. */
static const struct function *rename_function(struct comparison_sink *self,
					      const struct function *function)
{
	struct comparison *comparison = self->comparison;
	struct renaming *renaming = array_item(&self->names, function->id);

	if (!renaming->known) {
		const char *name = comparison->renamer ? comparison->renamer(comparison->context,
									     self->side, function) :
							 function->name;

		renaming->known = true;
		if (name)
			renaming->function = code_function(
				&comparison->code, name,
				comparison->keys.clones ? strlen(name) : function_stem_length(name),
				NULL);
	}
	return renaming->function;
}

static void open_frame(struct comparison_sink *self, struct track *track, const struct step *step)
{
	struct comparison *comparison = self->comparison;
	struct open_frame frame = { &comparison->top };

	if (track->frames.count)
		frame = track->frames.at[track->frames.count - 1];
	else
		track->root = ++comparison->roots;
	frame.ignored |= !comparison->keys.irqs && step->at.context != CONTEXT_TASK;

	bool shown = !frame.ignored && (step->frame == FRAME_CALL || comparison->keys.inlines);
	const struct function *function = shown ? rename_function(self, step->function) : NULL;

	if (shown && !function && step->frame == FRAME_CALL)
		++*array_item(&comparison->left_out[self->side], step->function->id);
	if (function && frame.path == &comparison->top) {
		if (comparison->keys.cpus)
			frame.path = heading(comparison, frame.path, "CPU", step->at.cpu);
		if (comparison->keys.ids)
			frame.path = heading(comparison, frame.path, "thread", step->at.task.tid);
	}
	if (function)
		frame.path = child_of(comparison, frame.path, function, step->frame);
	frame.counts = function;
	frame.ignored_time = 0;
	*array_add(&track->frames) = frame;
}

/* Roots that are open at once share one count, so `most_in_a_root` is an upper bound. */
static void count_within_root(struct comparison_sink *self, struct path_pair *path, uint32_t track)
{
	uint64_t *most = &path->most_in_a_root[self->side];

	if (path->run.track >= self->tracks.count ||
	    self->tracks.at[path->run.track].root != path->run.root)
		path->run.calls = 0;
	path->run.track = track;
	path->run.root = self->tracks.at[track].root;
	path->run.calls++;
	*most = MAX(*most, path->run.calls);
}

/* A frame that only indentation implied counts if a line closes and names it. Returns its path. */
static out_of_line struct path_pair *close_implied(struct comparison_sink *self,
						   struct path_pair *path, const struct step *step)
{
	self->comparison->missed_any_start[self->side] = true;
	if (is_nameless(step->function) || !(step->written & WRITTEN_TEXT)) {
		pair_parent(path)->nameless_children[self->side]++;
		return NULL;
	}

	/* It may have got its name only now. */
	const struct function *function = rename_function(self, step->function);

	if (!function)
		return NULL;
	path = child_of(self->comparison, pair_parent(path), function, path->node.label->kind);
	path->missed_starts[self->side]++;
	return path;
}

static void close_frame(struct comparison_sink *self, struct track *track, const struct step *step)
{
	const struct open_frame *frame = &track->frames.at[--track->frames.count];
	struct path_pair *path = frame->path;

	if (track->frames.count)
		track->frames.at[track->frames.count - 1].ignored_time +=
			frame->ignored && step->timed ? step->duration : frame->ignored_time;
	if (!frame->counts)
		path = NULL;
	else if (step->written & WRITTEN_IMPLIED)
		path = close_implied(self, path, step);
	/* Needed only if the other side missed a start; of side 0, that is known by now. */
	if (path && (self->side == 0 || self->comparison->missed_any_start[0]))
		count_within_root(self, path, step->track);
	if (!track->frames.count)
		track->root = 0;
	if (!path)
		return;
	path->calls[self->side]++;
	path->timed[self->side] += step->timed;
	if (step->timed)
		path->time[self->side] += step->duration - MIN(step->duration, frame->ignored_time);
}

static void put_step(struct step_sink *sink, const struct step *step)
{
	struct comparison_sink *self = container_of(sink, struct comparison_sink, sink);

	if (step->kind == STEP_OPEN)
		open_frame(self, array_item(&self->tracks, step->track), step);
	else if (step->kind == STEP_CLOSE)
		close_frame(self, &self->tracks.at[step->track], step);
}

static void destroy(struct step_sink *sink)
{
	struct comparison_sink *self = container_of(sink, struct comparison_sink, sink);

	array_each(track, &self->tracks)
		free(track->frames.at);
	free(self->tracks.at);
	free(self->names.at);
	free(self);
}

struct step_sink *comparison_sink_create(struct comparison *comparison, int side)
{
	struct comparison_sink *self = NEW(struct comparison_sink);

	comparison->forest.extra_size = sizeof(struct path_pair) - sizeof(struct path);
	*self = (struct comparison_sink){ { put_step, destroy }, comparison, side };
	return &self->sink;
}

const struct path_pair **pair_ancestry(const struct path_pair *pair)
{
	const struct path_pair **ancestry = must_alloc(pair->node.depth, sizeof(*ancestry));

	for (size_t i = pair->node.depth; i--; pair = pair_parent(pair))
		ancestry[i] = pair;
	return ancestry;
}
