/* Collects the frames of each root as a tree, for the questions that `why` asks of it. */
#pragma once

#include "stack/origin.h"

/* Frames lie in the order in which they opened. */
struct tree_frame {
	struct step open, close;
	uint32_t parent; /* the root is its own */
	uint32_t end; /* the first frame that is not beneath it */
	uint32_t origin; /* of a call that failed: the frame where its error began, */
	enum origin_mark certainty; /* and whether just there */
};

struct root_tree {
	ARRAY(struct tree_frame);
};

void root_tree_deinit(struct root_tree *tree);

/* Set `take`, and zero the rest. */
struct tree_builder {
	/* Gets each root as it ends. To keep the tree, it leaves all zeroes in its place. */
	void (*take)(struct tree_builder *builder, struct root_tree *tree);
	ARRAY(struct growing_tree {
		struct root_tree tree;
		struct origin_finder finder;
		uint32_t open;
	}) tracks;
	uint64_t losses;
};

/* Past 100,000 frames in a root, what lies beneath the calls that succeed is left out. */
void tree_builder_put(struct tree_builder *builder, const struct step *step);
void tree_builder_deinit(struct tree_builder *builder);

/* Whether a frame is a call that its task made, and no interrupt's or inline one. */
static inline bool tree_is_own_call(const struct root_tree *tree, uint32_t index)
{
	return tree->at[index].open.frame == FRAME_CALL &&
	       tree->at[index].open.at.context == tree->at->open.at.context;
}

struct frame_list {
	ARRAY(uint32_t);
};

/* The calls directly beneath a frame, through any inline ones. Free `at`. */
struct frame_list tree_callees(const struct root_tree *tree, uint32_t index);

/* The frames from the root down to this one. Free `at`. */
struct frame_list tree_path(const struct root_tree *tree, uint32_t index);
