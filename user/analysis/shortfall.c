/* Tells the calls that a side did not make from those that its trace does not show. */
#include "analysis/shortfall.h"

#include "analysis/coverage.h"

/* Takes up to `wanted` out of `*supply`, and returns how many. */
static uint64_t take(uint64_t *supply, uint64_t wanted)
{
	uint64_t taken = MIN(*supply, wanted);

	*supply -= taken;
	return taken;
}

/*
 * Text that starts in mid-stack has open calls whose entries it missed. One that is never named may
 * be any call that its parent lacks. One that is named may have made, before the text began, as
 * many calls as any one root of the other side did.
 */
static void allow_for_missed_starts(struct comparison *comparison, int side)
{
	array_each(each, &comparison->all) {
		struct path_pair *path = *each, *parent = pair_parent(path);
		uint64_t *lacking = &path->lacking[side], unseen;

		if (__builtin_mul_overflow(parent->missed_starts[side], path->most_in_a_root[!side],
					   &unseen))
			unseen = UINT64_MAX;
		take(lacking, path->unplaced ? UINT64_MAX : unseen);
		path->missed_starts[side] +=
			parent->missed_starts[side] +
			take(lacking, take(&parent->nameless_children[side], *lacking));
	}
}

/* A call beneath an unnamed frame may be one that its function lacks on any other path. */
static void place_unplaced_calls(struct comparison *comparison, int side)
{
	autofree ARRAY(uint64_t) unplaced = {}; /* by function id */

	array_each(each, &comparison->all) {
		const struct path_pair *path = *each;

		if (path->unplaced)
			*array_item(&unplaced, path->function->id) += path->calls[side];
	}
	array_each(each, &comparison->all) {
		struct path_pair *path = *each;

		if (path->function->id < unplaced.count)
			path->lacking[side] -=
				take(&unplaced.at[path->function->id], path->lacking[side]);
	}
}

/* When the recursion guard skips a call, its callees show beneath its caller instead. */
static void place_orphaned_calls(struct comparison *comparison, int side)
{
	struct moves {
		uint64_t spare, moved;
	};
	autofree ARRAY(struct moves) functions = {};

	array_each(path, &comparison->all)
		array_item(&functions, (*path)->function->id)->spare += (*path)->lacking[!side];
	array_each(each, &comparison->all) {
		struct path_pair *path = *each, *parent = pair_parent(path);
		struct moves *moves = array_item(&functions, path->function->id);

		path->beneath_lack[side] =
			parent->beneath_lack[side] || parent->calls[side] < parent->calls[!side];
		if (path->beneath_lack[side])
			moves->moved += take(&path->lacking[side],
					     take(&moves->spare, path->lacking[side]));
	}
	array_each(each, &comparison->all) {
		struct path_pair *path = *each;

		path->lacking[!side] -= take(&array_item(&functions, path->function->id)->moved,
					     path->lacking[!side]);
	}
}

void shortfall_find(struct comparison *comparison)
{
	array_each(each, &comparison->all) {
		struct path_pair *path = *each;

		for (int side = 0; side < SIDES; side++) {
			/* Losses count calls, and any one may take inline frames with it. */
			if (path->node.label->kind == FRAME_CALL ||
			    !shortfall_allowed(comparison, side))
				path->lacking[side] =
					path->calls[!side] - MIN(path->calls[0], path->calls[1]);
		}
	}
	for (int side = 0; side < SIDES && comparison->allows_for_loss; side++) {
		allow_for_missed_starts(comparison, side);
		place_unplaced_calls(comparison, side);
		if (comparison->totals[side].lost[LOSS_GUARD])
			place_orphaned_calls(comparison, side);
	}
}

uint64_t shortfall_allowed(const struct comparison *comparison, int side)
{
	const struct totals *totals = &comparison->totals[side];

	if (!comparison->allows_for_loss)
		return 0;
	return totals->unknown_gaps || totals->early_end ? UINT64_MAX : calls_missing(totals);
}
