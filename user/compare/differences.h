/* What differs between the two sides of a tree of paths. */
#pragma once

#include "base/writer.h"
#include "compare/paths.h"

enum difference_kind { ONLY_IN_A, ONLY_IN_B, CHANGED_COUNT, CHANGED_TIME, DIFFERENCE_KINDS };

struct differences {
	/* Largest first. Of a subtree that only one side has, just its top is listed. */
	ARRAY(const struct path *) paths[DIFFERENCE_KINDS];
	uint64_t calls[SIDES];
	uint64_t common; /* calls that both sides have under the same path */
};

void differences_find(struct differences *differences, struct paths *paths);
void differences_deinit(struct differences *differences);

static inline bool calls_differ(const struct differences *differences)
{
	return differences->common != differences->calls[0] ||
	       differences->common != differences->calls[1];
}

/* Writes "a > b > c". */
void differences_put_path(struct writer *writer, const struct path *path);

/* Shows at most `limit` rows of each kind, or all for 0. */
void differences_print(const struct differences *differences, struct writer *writer, size_t limit);
void differences_print_json(const struct differences *differences, struct writer *writer);
