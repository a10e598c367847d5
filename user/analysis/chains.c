/* Merges the paths that lead from an entry, or to it, one level at a time. */
#include "analysis/chains.h"

const char *const chain_mode_names[] = { "graph", "fractal", "flat", "folded", "none" };

static void add_share(struct link *link, struct share share)
{
	*array_add(&link->shares) = share;
	link->weight += share.weight;
	link->calls += share.calls;
}

void chains_init(struct chains *self, struct entries *entries, const struct entry *entry,
		 const struct chain_style *style)
{
	entry = entries_with_paths(entries, entry);
	*self = (struct chains){ entries->tree, style, { .label = entry->label } };
	if (!entry->label)
		add_share(&self->top,
			  (struct share){ &entry->group->path, entry->total, entry->calls });
	array_each(occurrence, &entry->occurrences) {
		const struct path *path = occurrence->path;

		if (style->callee_first)
			add_share(&self->top,
				  (struct share){ path, occurrence->weight, path->calls });
		else if (occurrence->outermost)
			add_share(&self->top, (struct share){ path, path->total, path->calls });
	}
}

/* Nothing here recurses: a chain is as long as the input says. */
void chains_deinit(struct chains *self)
{
	for (struct link *link = &self->top; link;) {
		if (link->children.count) {
			link = &link->children.at[--link->children.count];
			continue;
		}
		free(link->children.at);
		free(link->shares.at);
		link = link->parent;
	}
}

/* `by_label` holds the index, plus 1, of each child so far. */
static void extend(struct link *link, struct map *by_label, struct share share)
{
	const struct label *label = share.path->label;
	uintptr_t number = (uintptr_t)map_get(by_label, label->id);

	if (!number) {
		*array_add(&link->children) =
			(struct link){ .label = label, .parent = link, .depth = link->depth + 1 };
		number = link->children.count;
		map_put(by_label, label->id, (void *)number);
	}
	add_share(&link->children.at[number - 1], share);
}

static void follow_callees(struct link *link, struct map *by_label, const struct share *share)
{
	link->own += share->path->self;
	link->own_calls += share->path->calls;
	for (const struct path *path = share->path->first_child; path; path = path->next_sibling)
		extend(link, by_label, (struct share){ path, path->total, path->calls });
}

static void follow_callers(struct link *link, struct map *by_label, const struct share *share)
{
	const struct path *from = share->path;

	if (!from->label) {
		/* A group's chains begin wherever its time was spent. */
		for (const struct path *path = from; (path = path_next(from, path));) {
			if (path->self)
				extend(link, by_label,
				       (struct share){ path, path->self, path->calls });
		}
	} else if (from->parent->label) {
		extend(link, by_label, (struct share){ from->parent, share->weight, share->calls });
	} else {
		link->own += share->weight;
		link->own_calls += share->calls;
	}
}

static int compare_links(const void *left, const void *right, void *unused)
{
	const struct link *a = left, *b = right;

	return descending(a->weight, b->weight) ?: strcmp(a->label->text, b->label->text);
}

static bool reaches(const struct chains *self, uint64_t weight, uint64_t whole)
{
	return (double)weight * 100 >= self->style->threshold * (double)whole;
}

static uint64_t whole_of(const struct chains *self, const struct link *link)
{
	return self->style->mode == CHAINS_FRACTAL && link->parent ? link->parent->weight :
								     self->tree->total;
}

bool chains_may_show(const struct call_tree *tree, const struct entry *entry,
		     const struct chain_style *style)
{
	const struct chains chains = { tree, style, { .weight = entry->total } };

	return style->mode != CHAINS_NONE && chains_shows(&chains, &chains.top);
}

bool chains_shows(const struct chains *self, const struct link *link)
{
	if (self->style->mode == CHAINS_FRACTAL && !link->parent)
		return true;
	return reaches(self, link->weight, whole_of(self, link));
}

/* Replaces its children with one link, "...". */
static void cut_beneath(struct link *link)
{
	static const struct label rest = { .text = "...", .name = "...", .function = &rest };
	struct link merged = { &rest, link, .depth = link->depth + 1, .branched = true };

	array_each(child, &link->children) {
		merged.own = merged.weight += child->weight;
		merged.own_calls = merged.calls += child->calls;
		free(child->shares.at);
	}
	link->children.at[0] = merged;
	link->children.count = 1;
}

static void work_out(const struct chains *self, struct link *link)
{
	autofree struct map by_label = {};

	array_each(share, &link->shares)
		(self->style->callee_first ? follow_callers : follow_callees)(link, &by_label,
									      share);
	if (link->children.count && link->label &&
	    link->depth + (self->top.label != NULL) == self->style->max_stack)
		cut_beneath(link);
	array_sort(&link->children, compare_links, NULL);
	array_release(&link->shares);
	link->branched = true;
}

size_t chains_branch(const struct chains *self, struct link *link)
{
	size_t shown = 0;

	if (!link->branched)
		work_out(self, link);
	while (shown < link->children.count && chains_shows(self, &link->children.at[shown]))
		shown++;
	return shown;
}

struct link *chains_sibling(const struct chains *self, struct link *link)
{
	if (!link->parent || link == stack_top(&link->parent->children))
		return NULL;
	return chains_shows(self, link + 1) ? link + 1 : NULL;
}

struct link *chains_next(const struct chains *self, const struct link *top, struct link *link,
			 bool descend)
{
	if (descend && chains_branch(self, link))
		return link->children.at;
	for (; link != top; link = link->parent) {
		struct link *sibling = chains_sibling(self, link);

		if (sibling)
			return sibling;
	}
	return NULL;
}

static int compare_ends(const void *left, const void *right, void *unused)
{
	const struct link *a = *(void *const *)left, *b = *(void *const *)right;
	int order = descending(a->own, b->own) ?: descending(b->depth, a->depth);

	if (order)
		return order;
	while (a->parent != b->parent) {
		a = a->parent;
		b = b->parent;
	}
	return (a > b) - (a < b);
}

void chains_list_ends(struct chains *self, struct links *ends)
{
	struct link *top = &self->top;

	ends->count = 0;
	for (struct link *link = chains_shows(self, top) ? top : NULL; link;
	     link = chains_next(self, top, link, true)) {
		chains_branch(self, link);
		if (link->own && reaches(self, link->own, self->tree->total))
			*array_add(ends) = link;
	}
	array_sort(ends, compare_ends, NULL);
}

void chain_list_frames(struct link *end, struct links *frames)
{
	frames->count = 0;
	/* A top that is a group has no label, and is no frame. */
	for (const struct link *link = end; link && link->label; link = link->parent)
		frames->count++;
	array_reserve(frames, frames->count);
	for (size_t i = frames->count; end && i--; end = end->parent)
		frames->at[i] = end;
}

char *chains_format_value(const struct chains *self, const struct link *link,
			  char text[CHAIN_VALUE_SIZE])
{
	bool ending = !chains_form_tree(self->style->mode);
	uint64_t weight = ending ? link->own : link->weight, whole = whole_of(self, link);

	if (self->style->value == VALUE_PERCENT)
		snprintf(text, CHAIN_VALUE_SIZE, "%.2f%%",
			 whole ? 100.0 * (double)weight / (double)whole : 0);
	else if (self->style->value == VALUE_PERIOD)
		snprintf(text, CHAIN_VALUE_SIZE, "%" PRIu64, weight);
	else
		snprintf(text, CHAIN_VALUE_SIZE, "%" PRIu64,
			 ending ? link->own_calls : link->calls);
	return text;
}
