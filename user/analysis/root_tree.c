/* Collects the frames of each root as a tree. */
#include "analysis/root_tree.h"

#define MANY_FRAMES 100000
#define MOST_FRAMES 1000000

static void cut_to(struct root_tree *tree, size_t count)
{
	while (tree->count > count) {
		step_release(&tree->at[--tree->count].open);
		step_release(&tree->at[tree->count].close);
	}
}

void root_tree_deinit(struct root_tree *tree)
{
	cut_to(tree, 0);
	array_release(tree);
}

static void close_frame(struct tree_builder *self, struct growing_tree *track,
			const struct step *step)
{
	struct root_tree *tree = &track->tree;
	uint32_t index = track->open;
	struct tree_frame *frame = &tree->at[index];
	struct origin origin = origin_finder_put(&track->finder, step, index, self->losses);
	bool may_matter = step->error || step->frame != FRAME_CALL || !index;

	step_keep(&frame->close, step);
	frame->origin = origin.serial;
	frame->certainty = origin.certainty;
	track->open = frame->parent;
	if (tree->count > MANY_FRAMES && !may_matter)
		cut_to(tree, index + (tree->count < MOST_FRAMES));
	frame->end = tree->count;
	if (index)
		return;
	self->take(self, tree);
	cut_to(tree, 0);
}

void tree_builder_put(struct tree_builder *self, const struct step *step)
{
	self->losses += step->kind == STEP_LOSS;
	if (!step_has_track(step->kind))
		return;

	struct growing_tree *track = array_item(&self->tracks, step->track);

	if (step->kind == STEP_CLOSE)
		return close_frame(self, track, step);
	origin_finder_put(&track->finder, step, 0, self->losses);
	if (step->kind != STEP_OPEN)
		return;

	struct tree_frame *frame = array_add(&track->tree);

	*frame = (struct tree_frame){ .parent = track->open };
	step_keep(&frame->open, step);
	track->open = track->tree.count - 1;
}

void tree_builder_deinit(struct tree_builder *self)
{
	array_each(track, &self->tracks) {
		root_tree_deinit(&track->tree);
		origin_finder_deinit(&track->finder);
	}
	free(self->tracks.at);
}

struct frame_list tree_callees(const struct root_tree *tree, uint32_t index)
{
	struct frame_list list = {};

	for (uint32_t at = index + 1; at < tree->at[index].end;) {
		if (tree_is_own_call(tree, at))
			*array_add(&list) = at;
		at = tree->at[at].open.frame == FRAME_CALL ? tree->at[at].end : at + 1;
	}
	return list;
}

struct frame_list tree_path(const struct root_tree *tree, uint32_t index)
{
	struct frame_list list = {};

	*array_item(&list, tree->at[index].open.depth) = index;
	for (size_t depth = list.count - 1; depth; depth--)
		list.at[depth - 1] = tree->at[list.at[depth]].parent;
	return list;
}
