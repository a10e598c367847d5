/* The browser's call graph: the calls themselves, in the order in which they were made. */
#pragma once

#include "analysis/excerpt.h"
#include "tui/view.h"

struct call_view {
	struct view view;
	struct excerpt *excerpt; /* NULL until there is one to show */
	const bool *source_lines;
	ARRAY(struct call *) rows;
};

void call_view_init(struct call_view *self, const bool *source_lines);
void call_view_deinit(struct call_view *self);

/* Takes over `excerpt`, which came from NEW(). The cursor goes to its marked call, unfolded. */
void call_view_show(struct call_view *self, struct excerpt *excerpt);

/* Goes to the next or the previous call that contains `text`, and unfolds its callers. */
bool call_view_find(struct call_view *self, const char *text, bool forwards);
