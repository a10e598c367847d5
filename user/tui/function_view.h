/* The browser's list of functions, each of which unfolds into its chains. */
#pragma once

#include "output/report_columns.h"
#include "tui/view.h"

struct function_item {
	const struct entry *entry;
	struct chains *chains; /* NULL until first unfolded */
	bool unfolded;
};

struct function_row {
	struct function_item *item;
	struct link *link; /* NULL in the entry's own row */
	struct link *end; /* of its chain, in the flat and folded modes */
};

struct function_view {
	struct view view;
	const struct call_tree *tree;
	const struct report_style *style;
	const char *filter; /* only entries that contain this are listed */
	struct entries entries;
	ARRAY(struct function_item) items;
	ARRAY(struct function_row) rows;
};

/* Borrows its arguments. */
void function_view_init(struct function_view *self, const struct call_tree *tree,
			const struct report_style *style, const char *filter);
void function_view_deinit(struct function_view *self);

/* Call after a change of the filter, the mode or a limit. */
void function_view_refresh(struct function_view *self);

/* Call after a change of order, or with a new tree of the same trace. Entries stay unfolded. */
void function_view_rebuild(struct function_view *self, const struct call_tree *tree);

/* The path that holds the slowest call of the cursor's function, or NULL. */
const struct path *function_view_slowest(struct function_view *self);
