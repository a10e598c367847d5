/* The calls of two traces, merged by their paths in one forest. */
#pragma once

#include "analysis/forest.h"

#define SIDES 2

/* What makes two calls differ, beyond the functions on the way to them. */
struct comparison_keys {
	bool cpus;
	bool ids;
	bool clones;
	bool irqs;
	bool inlines;
};

/* A path with the figures of both sides. Those in `node` are not used. */
struct path_pair {
	struct path node;
	const struct function *function; /* as renamed; NULL at the top */
	bool unplaced; /* at or beneath a frame that text never names: its true path is unknown */

	uint64_t calls[SIDES];
	uint64_t timed[SIDES]; /* how many of those have a duration */
	uint64_t time[SIDES]; /* with all beneath, less any interrupts that are ignored */
	uint64_t most_in_a_root[SIDES]; /* the most calls here within one root call */
	struct {
		uint64_t root, calls;
		uint32_t track;
	} run; /* the calls here within the latest root */
	uint64_t missed_starts[SIDES]; /* of calls that text begins in the middle of */
	uint64_t nameless_children[SIDES]; /* such calls that it never names */

	/* Set by differences_find(). */
	uint64_t calls_beneath[SIDES];
	uint64_t lacking[SIDES], lacking_beneath[SIDES]; /* see shortfall.h */
	bool beneath_lack[SIDES]; /* the side has fewer calls on some path above this one */
};

static inline struct path_pair *pair_parent(const struct path_pair *pair)
{
	return container_of(pair->node.parent, struct path_pair, node);
}

/*
 * May rename a function of one side, by returning another name, or take it out of every path, by
 * returning NULL; its callees then move up. It is asked once about each.
 */
typedef const char *function_renamer(void *context, int side, const struct function *function);

struct comparison {
	struct comparison_keys keys;
	function_renamer *renamer; /* may be NULL */
	void *context;
	bool allows_for_loss; /* calls that a side may have lost do not count as differences */
	struct totals totals[SIDES];
	bool missed_any_start[SIDES];
	uint64_t roots; /* how many have opened, on both sides */
	struct code code;
	struct path_pair top;
	struct forest forest;
	ARRAY(struct label *) labels; /* by frame_key() */
	ARRAY(struct path_pair *) all; /* parents before children */
	/* By side and by that side's function id: the calls that the renamer took out. */
	ARRAY(uint64_t) left_out[SIDES];
};

void comparison_deinit(struct comparison *comparison);

/* A sink that adds one side's steps. Under `allows_for_loss`, side 0 must come first. */
struct step_sink *comparison_sink_create(struct comparison *comparison, int side);

/* The `node.depth` paths from the outermost down to `pair`. The caller frees the array. */
const struct path_pair **pair_ancestry(const struct path_pair *pair);
