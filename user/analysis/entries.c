/* Adds up a call tree by function, by task, or by both. */
#include "analysis/entries.h"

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

static void add_group(struct entry_list *self, const struct tree_group *group)
{
	struct entry *entry = array_add(self);
	const struct path *top = &group->path;

	*entry = (struct entry){ .group = group, .total = top->total, .has_paths = true };
	for (const struct path *path = top; (path = path_next(top, path));) {
		if (path->label->kind == FRAME_CALL)
			count_path(entry, path);
	}
}

static void add_functions(struct entry_list *self, const struct tree_group *group)
{
	struct map by_label = {};
	autofree ARRAY(struct level) levels = {};
	const struct path *top = &group->path;

	for (const struct path *path = top;;) {
		path = path_next(top, path);
		while (levels.count >= (path ? path->depth : 1) && levels.count) {
			const struct level *left = &levels.at[--levels.count];

			left->seen->innermost = left->outer;
		}
		if (!path)
			break;

		const struct label *function = path->label->function;
		struct seen *seen = map_get(&by_label, function->id);

		if (!seen) {
			*array_add(self) = (struct entry){ group, function, .has_paths = true };
			map_put(&by_label, function->id, seen = NEW(struct seen));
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
	map_deinit(&by_label, free);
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
	return order ?: descending(b->group->number, a->group->number);
}

static void forget_paths(struct entry_list *list, size_t first)
{
	for (size_t i = first; i < list->count; i++) {
		struct entry *entry = &list->at[i];

		array_release(&entry->occurrences);
		entry->slowest = NULL;
		entry->has_paths = false;
	}
}

void entries_init(struct entries *self, const struct call_tree *tree, bool by_function,
		  bool by_self)
{
	struct entry_list *list = &self->sorted;

	*self = (struct entries){ .tree = tree, .by_function = by_function };
	array_each(group, &tree->groups) {
		const struct path *top = &(*group)->path;
		struct path *unpacked = group_unpack(tree, *group);
		size_t first = list->count;

		(by_function ? add_functions : add_group)(list, *group);
		for (const struct path *path = top; (path = path_next(top, path));)
			self->paths++;
		if (unpacked)
			forget_paths(list, first);
		group_repack(&unpacked);
	}
	array_sort(list, compare_entries, &by_self);
}

const struct entry *entries_with_paths(struct entries *self, const struct entry *entry)
{
	if (entry->has_paths)
		return entry;

	struct entry_list *copies = array_item(&self->unpacked, entry->group->number);

	if (!copies->count) {
		group_unpack(self->tree, entry->group);
		(self->by_function ? add_functions : add_group)(copies, entry->group);
	}
	array_each(copy, copies) {
		if (copy->label == entry->label)
			return copy;
	}
	return entry;
}

void entries_deinit(struct entries *self)
{
	array_each(copies, &self->unpacked) {
		forget_paths(copies, 0);
		free(copies->at);
	}
	forget_paths(&self->sorted, 0);
	free(self->sorted.at);
	free(self->unpacked.at);
	*self = (struct entries){};
}
