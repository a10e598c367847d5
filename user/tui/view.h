/* A list of rows that fold, as the browser sees it. */
#pragma once

#include "tui/screen.h"

enum fold {
	FOLD_TOGGLE,
	FOLD_OPEN,
	FOLD_CLOSE, /* or, if it is closed, go to its parent */
	FOLD_TOGGLE_BENEATH, /* the row and all beneath it */
	FOLD_OPEN_ALL,
	FOLD_CLOSE_ALL,
};

struct view {
	size_t count;
	size_t cursor; /* below `count`, unless that is 0 */
	size_t top; /* the first row on the screen */
	size_t shift; /* the columns scrolled off to the left */

	/* The caller frees these lines. */
	char *(*titles)(const struct view *view);
	char *(*row)(const struct view *view, size_t index, enum colour *colour);

	/* Acts at the cursor. Needs a row. */
	void (*fold)(struct view *view, enum fold fold);
};

static inline char fold_sign(bool folds, bool unfolded)
{
	return !folds ? ' ' : unfolded ? '-' : '+';
}
