/* Adds up a call tree by function, by task, or by both. */
#include "analysis/entries.h"

#include <string.h>

/* What a walk through one group knows of a function. Both numbers are indexes plus 1, or 0. */
struct seen {
	size_t entry;
	size_t innermost; /* its occurrence nearest above the walk */
};

/* An open path of the walk. */
struct level {
	struct seen *seen;
	size_t outer; /* what `innermost` was before */
};

static void count_path(struct entry *entry, const struct path *path)
{
	entry->self += path->self;
	entry->calls += path->calls;
	entry->incomplete += path->incomplete;
	if (path->calls && (!entry->slowest || path->longest > entry->slowest->longest))
		entry->slowest = path;
}

static void add_group(struct entries *self, const struct group *group)
{
	struct entry *entry = array_add(self);
	const struct path *top = &group->path;

	*entry = (struct entry){ .group = group, .total = top->total };
	for (const struct path *path = top; (path = path_next(top, path));) {
		if (path->label->kind == FRAME_CALL)
			count_path(entry, path);
	}
}

static void add_functions(struct entries *self, const struct group *group, struct seen *by_label)
{
	ARRAY(struct level) levels = {};
	const struct path *top = &group->path;
	size_t first = self->count;

	for (const struct path *path = top;;) {
		path = path_next(top, path);
		while (levels.count >= (path ? path->depth : 1) && levels.count) {
			const struct level *left = &levels.at[--levels.count];

			left->seen->innermost = left->outer;
		}
		if (!path)
			break;

		struct seen *seen = &by_label[path->label->function->id];

		if (seen->entry <= first) {
			*array_add(self) =
				(struct entry){ .group = group, .label = path->label->function };
			seen->entry = self->count;
		}

		struct entry *entry = &self->at[seen->entry - 1];

		count_path(entry, path);
		*array_add(&entry->occurrences) =
			(struct occurrence){ path, path->total, !seen->innermost };
		if (seen->innermost)
			entry->occurrences.at[seen->innermost - 1].weight -= path->total;
		else
			entry->total += path->total;
		*array_add(&levels) = (struct level){ seen, seen->innermost };
		seen->innermost = entry->occurrences.count;
	}
	free(levels.at);
}

static int compare_entries(const void *left, const void *right, void *by_self)
{
	const struct entry *a = left, *b = right;
	int order = *(bool *)by_self ? descending(a->self, b->self) : 0;

	/* Of two with one total, the one with less time of its own is usually the caller. */
	order = order ?: descending(a->total, b->total);
	order = order ?: descending(b->self, a->self);
	if (!order && a->label)
		order = strcmp(a->label->text, b->label->text);
	return order ?: descending(b->group->path.id, a->group->path.id);
}

void entries_init(struct entries *self, const struct call_tree *tree, bool by_function,
		  bool by_self)
{
	autofree struct seen *by_label = must_alloc(tree->labels.count, sizeof(*by_label));

	*self = (struct entries){};
	array_each(group, &tree->groups) {
		if (by_function)
			add_functions(self, *group, by_label);
		else
			add_group(self, *group);
	}
	if (self->count)
		qsort_r(self->at, self->count, sizeof(*self->at), compare_entries, &by_self);
}

void entries_deinit(struct entries *self)
{
	array_each(entry, self)
		free(entry->occurrences.at);
	free(self->at);
	*self = (struct entries){};
}
