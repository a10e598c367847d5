/* The paths of a call tree. Nothing here recurses: a path is as long as the input says. */
#include "analysis/forest.h"

#include "analysis/cost.h"
#include "analysis/naming.h"

struct path_list {
	ARRAY(struct path *);
};

struct label *label_create(const struct function *function, enum frame_kind kind, const char *place,
			   uint32_t id)
{
	struct label *label = NEW(struct label);

	if (function->defined.file)
		label->defined = (struct source_line){ must_strdup(function->defined.file),
						       function->defined.line };
	label->text = must_format("%s%s%s", function->label, frame_marks[kind], place);
	label->name = must_strdup(function->label);
	label->function = label;
	label->kind = kind;
	label->id = id;
	return label;
}

void label_destroy(struct label *label)
{
	if (!label)
		return;
	free(label->text);
	free(label->name);
	free(label->called_file);
	free((void *)label->defined.file);
	free(label);
}

const struct path *path_next(const struct path *top, const struct path *path)
{
	if (path->first_child)
		return path->first_child;
	while (path != top && !path->next_sibling)
		path = path->parent;
	return path == top ? NULL : path->next_sibling;
}

/* Parents first. The caller frees `at`. */
static struct path_list list_beneath(const struct path *top)
{
	struct path_list list = {};

	for (const struct path *path = top; (path = path_next(top, path));)
		*array_add(&list) = (struct path *)path;
	return list;
}

void path_free_beneath(struct path *top)
{
	autofree struct path_list list = list_beneath(top);

	array_each(path, &list)
		free(*path);
	top->first_child = NULL;
}

void forest_deinit(struct forest *self)
{
	for (struct path *path; (path = self->spare); free(path))
		self->spare = path->next_sibling;
	map_deinit(&self->by_parent, NULL);
}

struct path *forest_new_path(struct forest *self, struct path *parent)
{
	struct path *path = self->spare ?: must_alloc(1, sizeof(*path) + self->extra_size);

	self->spare = path->next_sibling;
	*path = (struct path){ .parent = parent,
			       .id = path->id ?: ++self->last_id,
			       .depth = parent->depth + 1 };
	return path;
}

static void retire(struct forest *self, struct path *path)
{
	path->next_sibling = self->spare;
	self->spare = path;
}

static void link_to_parent(struct path *path)
{
	path->next_sibling = path->parent->first_child;
	path->parent->first_child = path;
}

struct path *forest_add_child(struct forest *self, struct path *parent, const struct label *label)
{
	struct path *path = forest_new_path(self, parent);

	path->label = label;
	link_to_parent(path);
	map_put(&self->by_parent, forest_key(parent, label), path);
	return path;
}

static void add_figures(struct path *to, const struct path *from)
{
	to->self += from->self;
	to->incomplete += from->incomplete;
	path_add_calls(to, from->calls, from->longest, from->slowest);
}

void forest_graft(struct forest *self, struct path *from, struct path *to)
{
	struct move {
		struct path *from, *to;
	};
	autofree ARRAY(struct move) moves = {};

	*array_add(&moves) = (struct move){ from, to };
	while (moves.count) {
		struct move move = moves.at[--moves.count];

		add_figures(move.to, move.from);
		for (struct path *path = move.from->first_child; path; path = path->next_sibling) {
			map_remove(&self->by_parent, forest_key(move.from, path->label));
			*array_add(&moves) =
				(struct move){ path, forest_child(self, move.to, path->label) };
		}
		retire(self, move.from);
	}
}

static void pack_path(struct packed_paths *packed, const struct path *path)
{
	const uint64_t numbers[] = {
		path->depth,	    path->label->id,
		path->self,	    path->calls,
		path->incomplete,   path->longest,
		path->slowest.root, path->slowest.frame - path->slowest.root,
	};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		put_number(&packed->bytes, numbers[i]);
	packed->self += path->self;
	packed->calls += path->label->kind == FRAME_CALL ? path->calls : 0;
}

void forest_unpack(struct forest *self, struct path *top, struct label *const *labels,
		   const struct packed_paths *packed)
{
	struct cursor in = { packed->bytes.at, packed->bytes.at + packed->bytes.count };

	for (struct path *path = top; in.at < in.end;) {
		struct path figures = {};

		for (uint64_t depth = get_number(&in); path != top && path->depth >= depth;)
			path = path->parent;
		path = forest_child(self, path, labels[get_number(&in)]);
		figures.self = get_number(&in);
		figures.calls = get_number(&in);
		figures.incomplete = get_number(&in);
		figures.longest = get_number(&in);
		figures.slowest.root = get_number(&in);
		figures.slowest.frame = figures.slowest.root + get_number(&in);
		add_figures(path, &figures);
	}
}

void forest_pack(struct forest *self, struct path *top, const struct map *open,
		 struct label *const *labels, struct packed_paths *packed)
{
	/* Merge repeated paths once the size has doubled, which keeps the total work linear. */
	if (packed->bytes.count > 2 * packed->merged_size) {
		forest_unpack(self, top, labels, packed);
		packed->bytes.count = packed->self = packed->calls = 0;
	}

	autofree struct path_list list = list_beneath(top);
	bool merged = !packed->bytes.count;

	top->first_child = NULL;
	array_each(item, &list) {
		struct path *path = *item;

		pack_path(packed, path);
		if (map_get(open, path->id)) {
			*path = (struct path){ path->label, path->parent, .id = path->id,
					       .depth = path->depth };
			link_to_parent(path);
		} else {
			map_remove(&self->by_parent, forest_key(path->parent, path->label));
			retire(self, path);
		}
	}
	if (merged && packed->bytes.count) {
		autofree uint8_t *roomy = packed->bytes.at;
		size_t size = packed->merged_size = packed->bytes.count;

		/* Most tasks never run again, so they need no room to grow. */
		packed->bytes = (struct bytes){ must_copy(roomy, size), size, size };
	}
}

static int compare_labels(const void *left, const void *right)
{
	const struct label *a = (*(struct path *const *)left)->label,
			   *b = (*(struct path *const *)right)->label;

	return strcmp(a->text, b->text) ?: descending(b->id, a->id);
}

static void settle_children(struct path *path, struct path_list *scratch)
{
	scratch->count = 0;
	path->total = path->self;
	for (struct path *child = path->first_child; child; child = child->next_sibling) {
		path->total += child->total;
		*array_add(scratch) = child;
	}
	if (scratch->count < 2)
		return;
	qsort(scratch->at, scratch->count, sizeof(void *), compare_labels);
	path->first_child = NULL;
	while (scratch->count)
		link_to_parent(scratch->at[--scratch->count]);
}

void path_settle(struct path *top, bool counts_calls)
{
	struct path_list list = list_beneath(top), scratch = {};

	while (list.count) {
		struct path *path = list.at[--list.count];

		if (counts_calls && path->label->kind == FRAME_CALL)
			path->self = path->calls;
		settle_children(path, &scratch);
	}
	settle_children(top, &scratch);
	free(scratch.at);
	free(list.at);
}
