/* Finds what differs between the two sides of a tree of paths. */
#include "analysis/differences.h"

#include "analysis/cost.h"
#include "analysis/shortfall.h"

static uint64_t distance(const uint64_t pair[SIDES])
{
	return MAX(pair[0], pair[1]) - MIN(pair[0], pair[1]);
}

static uint64_t size_of(const struct path_pair *path, enum difference_kind kind)
{
	switch (kind) {
	case ONLY_IN_A:
	case ONLY_IN_B:
		return path->calls[kind == ONLY_IN_B] + path->calls_beneath[kind == ONLY_IN_B];
	case CHANGED_COUNT:
	case UNCERTAIN_COUNT:
		return distance(path->calls);
	case CHANGED_TIME:
	case UNCERTAIN_TIME:
	case DIFFERENCE_KINDS:
		break;
	}
	return distance(path->time);
}

static int largest_first(const void *left, const void *right, void *kind)
{
	const struct path_pair *a = *(const struct path_pair *const *)left,
			       *b = *(const struct path_pair *const *)right;

	return descending(size_of(a, *(int *)kind), size_of(b, *(int *)kind)) ?:
		       strcmp(a->function->name, b->function->name);
}

/* Whether `path` is a call that only `side` has, and all beneath it too. */
static bool is_only_in(const struct path_pair *path, int side)
{
	return path->calls[side] && !path->calls[!side] && !path->calls_beneath[!side];
}

static void add(struct differences *self, enum difference_kind kind, const struct path_pair *path)
{
	*array_add(&self->paths[kind]) = path;
}

static void classify(struct differences *self, const struct path_pair *path)
{
	int richer = path->calls[1] > path->calls[0], poorer = !richer;
	uint64_t lacking = path->lacking[poorer], allowed = self->allowed[poorer];

	if (is_only_in(path, richer)) {
		lacking += path->lacking_beneath[poorer];
		if (!is_only_in(pair_parent(path), richer))
			add(self,
			    lacking <= allowed ? UNCERTAIN_COUNT :
			    richer	       ? ONLY_IN_B :
						 ONLY_IN_A,
			    path);
		return;
	}

	bool uncertain = distance(path->calls) && lacking <= allowed;
	bool equally_timed = path->calls[0] - path->timed[0] == path->calls[1] - path->timed[1];

	if (distance(path->calls))
		add(self, uncertain ? UNCERTAIN_COUNT : CHANGED_COUNT, path);
	if (path->timed[0] && path->timed[1] && distance(path->time))
		add(self,
		    uncertain || path->unplaced || !equally_timed ? UNCERTAIN_TIME : CHANGED_TIME,
		    path);
}

void differences_find(struct differences *self, struct comparison *comparison)
{
	*self = (struct differences){};
	shortfall_find(comparison);
	for (int side = 0; side < SIDES; side++) {
		self->allowed[side] = shortfall_allowed(comparison, side);
		self->totals[side] = comparison->totals[side];
	}
	for (size_t i = comparison->all.count; i--;) {
		const struct path_pair *path = comparison->all.at[i];

		self->common += MIN(path->calls[0], path->calls[1]);
		for (int side = 0; side < SIDES; side++) {
			self->calls[side] += path->calls[side];
			pair_parent(path)->calls_beneath[side] +=
				path->calls[side] + path->calls_beneath[side];
			self->lacking[side] += path->lacking[side];
			pair_parent(path)->lacking_beneath[side] +=
				path->lacking[side] + path->lacking_beneath[side];
		}
	}
	array_each(path, &comparison->all)
		classify(self, *path);
	for (int kind = 0; kind < DIFFERENCE_KINDS; kind++)
		array_sort(&self->paths[kind], largest_first, &kind);
}

void differences_deinit(struct differences *self)
{
	for (int kind = 0; kind < DIFFERENCE_KINDS; kind++)
		free(self->paths[kind].at);
}
