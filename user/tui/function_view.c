/* Lists a report's entries, and the chains of those that are unfolded. */
#include "tui/function_view.h"

/* perf's thresholds for red and green. */
#define HOT_PERCENT 5
#define WARM_PERCENT 0.5

static struct chains *chains_of(struct function_view *self, struct function_item *item)
{
	if (!item->chains) {
		item->chains = NEW(struct chains);
		chains_init(item->chains, &self->entries, item->entry, &self->style->chains);
	}
	return item->chains;
}

static bool has_chains(const struct function_view *self, const struct function_item *item)
{
	return chains_may_show(self->tree, item->entry, &self->style->chains);
}

static void add_row(struct function_view *self, struct function_item *item, struct link *link,
		    struct link *end)
{
	*array_add(&self->rows) = (struct function_row){ item, link, end };
}

static void list_tree(struct function_view *self, struct function_item *item)
{
	struct chains *chains = chains_of(self, item);
	struct link *top = &chains->top;

	for (struct link *link = top;
	     (link = chains_next(chains, top, link, link == top || link->unfolded));)
		add_row(self, item, link, NULL);
}

static void list_chains(struct function_view *self, struct function_item *item)
{
	struct links ends = {}, frames = {};

	chains_list_ends(chains_of(self, item), &ends);
	array_each(end, &ends) {
		chain_list_frames(*end, &frames);
		if (self->style->chains.mode == CHAINS_FOLDED)
			frames.count = 1;
		array_each(frame, &frames)
			add_row(self, item, *frame, *end);
	}
	free(ends.at);
	free(frames.at);
}

static bool is_listed(const struct function_view *self, const struct entry *entry)
{
	char task[TASK_NAME_SIZE];

	if (!report_shows(self->tree, self->style, entry))
		return false;
	if (entry->label && strstr(entry->label->text, self->filter))
		return true;
	return (self->style->keys.comm || self->style->keys.tid || self->style->keys.container) &&
	       strstr(task_name(task, &entry->group->task), self->filter);
}

/* The cursor goes to the row `wanted`, or else to its entry, or else to the top. */
static void list_rows(struct function_view *self, struct function_row wanted)
{
	self->rows.count = 0;
	array_each(item, &self->items) {
		if (!is_listed(self, item->entry))
			continue;
		add_row(self, item, NULL, NULL);
		if (item->unfolded && has_chains(self, item))
			(chains_form_tree(self->style->chains.mode) ? list_tree :
								      list_chains)(self, item);
	}
	self->view.count = self->rows.count;
	self->view.cursor = 0;
	array_each(row, &self->rows) {
		if (row->item == wanted.item &&
		    (!row->link || (row->link == wanted.link && row->end == wanted.end)))
			self->view.cursor = row - self->rows.at;
	}
}

static struct function_row cursor_row(const struct function_view *self)
{
	return self->rows.count ? self->rows.at[self->view.cursor] : (struct function_row){};
}

void function_view_refresh(struct function_view *self)
{
	list_rows(self, cursor_row(self));
}

static void fold_beneath(struct function_view *self, struct function_item *item, struct link *top,
			 bool unfolded)
{
	if (!top)
		item->unfolded = unfolded;
	if (!item->chains && (!unfolded || !has_chains(self, item)))
		return;

	struct chains *chains = chains_of(self, item);

	top = top ?: &chains->top;
	for (struct link *link = top; link;
	     link = chains_next(chains, top, link, unfolded || link->branched))
		link->unfolded = unfolded;
}

static void fold(struct view *view, enum fold fold)
{
	struct function_view *self = container_of(view, struct function_view, view);
	struct function_row row = self->rows.at[view->cursor];
	/* A flat chain is always whole, so its rows fold their entry. */
	struct link *link = row.end ? NULL : row.link;
	bool *unfolded = link ? &link->unfolded : &row.item->unfolded;
	bool is_open = *unfolded && (!link || chains_branch(row.item->chains, link));

	switch (fold) {
	case FOLD_OPEN_ALL:
	case FOLD_CLOSE_ALL:
		array_each(item, &self->items) {
			if (is_listed(self, item->entry))
				fold_beneath(self, item, NULL, fold == FOLD_OPEN_ALL);
		}
		break;
	case FOLD_TOGGLE_BENEATH:
		fold_beneath(self, row.item, link, !*unfolded);
		break;
	case FOLD_TOGGLE:
	case FOLD_OPEN:
	case FOLD_CLOSE:
		if (fold == FOLD_CLOSE && link && !is_open)
			row.link = link->parent;
		else
			*unfolded = fold == FOLD_TOGGLE ? !*unfolded : fold == FOLD_OPEN;
	}
	list_rows(self, row);
}

static char *format_folded(struct link *end, const char *value)
{
	autofree struct links frames = {};
	size_t size = strlen(value) + sizeof("      ");

	chain_list_frames(end, &frames);
	array_each(frame, &frames)
		size += strlen((*frame)->label->text) + 1;

	char *line = must_alloc(size, 1), *out = stpcpy(stpcpy(line, "      "), value);

	array_each(frame, &frames)
		out = stpcpy(stpcpy(out, frame == frames.at ? " " : ";"), (*frame)->label->text);
	return line;
}

static char *format_link(const struct function_view *self, const struct function_row *row)
{
	struct link *link = row->link;
	const struct chains *chains = row->item->chains;
	bool starts_chain = !link->parent || !link->parent->label;
	char value[CHAIN_VALUE_SIZE];

	chains_format_value(chains, row->end ?: link, value);
	if (self->style->chains.mode == CHAINS_FOLDED)
		return format_folded(row->end, value);
	if (row->end)
		return must_format("%12s %s", starts_chain ? value : "", link->label->text);
	return must_format("%*c %s %s", 2 * (int)link->depth + 3,
			   fold_sign(chains_branch(chains, link), link->unfolded), value,
			   link->label->text);
}

static char *format_row(const struct view *view, size_t index, enum colour *colour)
{
	const struct function_view *self = container_of(view, struct function_view, view);
	const struct function_row *row = &self->rows.at[index];
	const struct entry *entry = row->item->entry;

	if (row->link) {
		bool call = row->link->label->kind == FRAME_CALL;

		*colour = call || self->style->chains.mode == CHAINS_FOLDED ? COLOUR_PLAIN :
									      COLOUR_INLINE;
		return format_link(self, row);
	}

	autofree char *columns = report_format_entry(self->tree, self->style, entry);
	double percent = call_tree_percent(self->tree, entry->self);

	*colour = percent >= HOT_PERCENT  ? COLOUR_HOT :
		  percent >= WARM_PERCENT ? COLOUR_WARM :
					    COLOUR_PLAIN;
	if (entry->label && entry->label->kind != FRAME_CALL)
		*colour = COLOUR_INLINE;
	return must_format("%c%s",
			   fold_sign(self->style->chains.mode != CHAINS_NONE, row->item->unfolded),
			   columns);
}

static char *format_titles(const struct view *view)
{
	const struct function_view *self = container_of(view, struct function_view, view);
	autofree char *columns = report_format_titles(self->tree, self->style);

	return must_format(" %s", columns);
}

static void forget_chains(struct function_view *self)
{
	array_each(item, &self->items) {
		if (item->chains)
			chains_deinit(item->chains);
		free(item->chains);
		item->chains = NULL;
	}
}

/* Source lines split paths but not entries, so the same trace gives them in the same order. */
void function_view_rebuild(struct function_view *self, const struct call_tree *tree)
{
	size_t selected = self->rows.count ? cursor_row(self).item - self->items.at : SIZE_MAX;

	forget_chains(self);
	entries_deinit(&self->entries);
	entries_init(&self->entries, tree, self->style->by_function, self->style->by_self);
	self->tree = tree;
	array_reserve(&self->items, self->entries.sorted.count);
	self->items.count = self->entries.sorted.count;
	for (size_t i = 0; i < self->items.count; i++)
		self->items.at[i].entry = &self->entries.sorted.at[i];
	list_rows(self, (struct function_row){
				selected < self->items.count ? &self->items.at[selected] : NULL });
}

void function_view_init(struct function_view *self, const struct call_tree *tree,
			const struct report_style *style, const char *filter)
{
	*self = (struct function_view){
		.view = { .titles = format_titles, .row = format_row, .fold = fold },
		.style = style,
		.filter = filter,
	};
	function_view_rebuild(self, tree);
}

void function_view_deinit(struct function_view *self)
{
	forget_chains(self);
	entries_deinit(&self->entries);
	free(self->items.at);
	free(self->rows.at);
}

const struct path *function_view_slowest(struct function_view *self)
{
	struct function_row row = cursor_row(self);

	if (!row.item)
		return NULL;
	if (!row.link || self->style->chains.mode == CHAINS_FOLDED)
		return entries_with_paths(&self->entries, row.item->entry)->slowest;

	const struct tree_group *group = row.item->entry->group;
	const struct path *slowest = NULL;

	for (const struct path *path = &group->path; (path = path_next(&group->path, path));) {
		if (path->label->function == row.link->label->function && path->calls &&
		    (!slowest || path->longest > slowest->longest))
			slowest = path;
	}
	return slowest;
}
