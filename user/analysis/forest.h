/* The paths of a call tree: how they are found, merged, added up and packed away. */
#pragma once

#include "base/bytes.h"
#include "model/step.h"

/* One per function and kind of frame and, if lines are a key, per line that calls it. */
struct label {
	char *text; /* printable: "name (inline) file.c:12" */
	char *name;
	const struct label *function; /* the label without a line, which may be this one */
	struct source_line defined;
	uint32_t called_line;
	char *called_file; /* NULL unless lines are a key */
	uint32_t id; /* small, and unique within a forest */
	enum frame_kind kind;
};

/* `place` ends its text. The label copies all that it needs of `function`. */
struct label *label_create(const struct function *function, enum frame_kind kind, const char *place,
			   uint32_t id);
void label_destroy(struct label *label);

/* Finds a frame again on a second reading. Frames are numbered from 0 as they open. */
struct bookmark {
	uint64_t frame;
	uint64_t root;
};

struct path {
	const struct label *label; /* NULL in a group, whose children are roots */
	struct path *parent;
	uint64_t self;
	uint64_t total; /* `self` plus the children's totals */
	uint64_t calls;
	uint64_t incomplete;
	uint64_t longest;
	struct bookmark slowest; /* the call that took `longest`, if there are any `calls` */
	struct path *first_child; /* in the order of their labels' text */
	struct path *next_sibling;
	uint32_t id; /* within its forest */
	uint32_t depth; /* 0 in a group */
};

/* Finds the children of paths while they are being made. All zeroes is an empty one. */
struct forest {
	struct map by_parent;
	struct path *spare; /* linked by `next_sibling` */
	uint32_t last_id;
	uint32_t extra_size; /* zeroed bytes behind each new path, for a larger struct */
};

/* Frees no path that is in use; path_free_beneath() does. */
void forest_deinit(struct forest *forest);

/* A path that has no label yet, and that its parent does not know of. */
struct path *forest_new_path(struct forest *forest, struct path *parent);

struct path *forest_add_child(struct forest *forest, struct path *parent,
			      const struct label *label);

static inline uint64_t forest_key(const struct path *parent, const struct label *label)
{
	return (uint64_t)parent->id << 32 | label->id;
}

static inline struct path *forest_child(struct forest *forest, struct path *parent,
					const struct label *label)
{
	return map_get(&forest->by_parent, forest_key(parent, label)) ?:
		       forest_add_child(forest, parent, label);
}

/* Adds `from`, which forest_new_path() made, and all beneath it to `to`. That ends `from`. */
void forest_graft(struct forest *forest, struct path *from, struct path *to);

/* Paths as varints, in a tenth of the memory. A path may occur repeatedly. All zeroes is empty. */
struct packed_paths {
	struct bytes bytes;
	size_t merged_size; /* of `bytes` when no path was in it twice */
	uint64_t self, calls; /* of all in it; `calls` leaves out inline frames */
};

/*
 * Moves what is beneath `top` to `packed`. The paths whose ids are keys in `open` stay, with their
 * figures at zero. `labels` are by id.
 */
void forest_pack(struct forest *forest, struct path *top, const struct map *open,
		 struct label *const *labels, struct packed_paths *packed);

/* Adds a copy of `packed` beneath `top`. */
void forest_unpack(struct forest *forest, struct path *top, struct label *const *labels,
		   const struct packed_paths *packed);

static inline void path_add_calls(struct path *path, uint64_t calls, uint64_t longest,
				  struct bookmark slowest)
{
	if (calls && (!path->calls || longest > path->longest)) {
		path->longest = longest;
		path->slowest = slowest;
	}
	path->calls += calls;
}

/* Sets the totals and the order of children. With `counts_calls`, each call weighs 1. */
void path_settle(struct path *top, bool counts_calls);

void path_free_beneath(struct path *top);

/* Walks the paths beneath `top`, parents first: returns the one after `path`, or NULL. */
const struct path *path_next(const struct path *top, const struct path *path);
