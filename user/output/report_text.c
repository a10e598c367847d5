/* Prints call chains and the task tree in the layouts of perf report. */
#include "output/report_text.h"

#define TOP_MARGIN "            "
#define RAIL "|          "
#define NO_RAIL "           "

/*
 * Each row repeats the chains of its callees, and each level is indented further, so the output
 * grows with the cube of the depth. Chains are cut if they would take more bytes than this.
 */
#define CHAIN_BYTES (4 << 20)
#define CHAIN_BYTES_PER_PATH 512

/* A task further down than this has its depth written out, in place of more indentation. */
#define DEEPEST_INDENT 64

/* Chains are measured by printing them without a writer. */
struct page {
	struct writer *writer;
	uint64_t size;
	uint64_t limit;
};

static bool is_full(const struct page *page)
{
	return page->writer ? page->writer->error : page->size > page->limit;
}

static void put(struct page *page, const char *text, size_t length)
{
	page->size += length;
	if (page->writer)
		writer_put(page->writer, text, length);
}

static void put_between(struct page *page, const char *before, const char *text, const char *after)
{
	put(page, before, strlen(before));
	put(page, text, strlen(text));
	put(page, after, strlen(after));
}

/* What stands to the left of a line in a tree of chains. */
struct margin {
	ARRAY(char) text;
	ARRAY(size_t) lengths; /* for the children of the link at each depth */
};

static void margin_append(struct margin *margin, const char *text)
{
	for (; *text; text++)
		*array_add(&margin->text) = *text;
}

/* A link that carries all of its parent's weight continues its parent's branch. */
static void print_link(struct page *page, const struct chains *chains, struct link *link,
		       struct margin *margin)
{
	const struct link *parent = link->parent;
	char value[CHAIN_VALUE_SIZE];

	margin->text.count = margin->lengths.at[parent->depth];
	put(page, margin->text.at, margin->text.count);
	if (!parent->label || parent->children.count != 1 || parent->own ||
	    chains->style->value == VALUE_COUNT) {
		bool last = !chains_sibling(chains, link);

		put(page, "|\n", 2);
		put(page, margin->text.at, margin->text.count);
		put_between(page, last ? " --" : "|--", chains_format_value(chains, link, value),
			    "--");
		margin_append(margin, last ? NO_RAIL : RAIL);
	}
	put_between(page, "", link->label->text, "\n");
	*array_item(&margin->lengths, link->depth) = margin->text.count;
}

static void print_tree(struct page *page, struct chains *chains)
{
	struct link *top = &chains->top;
	struct margin margin = {};

	if (!chains_branch(chains, top))
		return;
	margin_append(&margin, TOP_MARGIN);
	if (top->label) {
		put_between(page, TOP_MARGIN "|\n" TOP_MARGIN "---", top->label->text, "\n");
		margin_append(&margin, "   ");
	}
	*array_add(&margin.lengths) = margin.text.count;
	for (struct link *link = top;
	     !is_full(page) && (link = chains_next(chains, top, link, true));)
		print_link(page, chains, link, &margin);
	put(page, "\n", 1);
	free(margin.text.at);
	free(margin.lengths.at);
}

static void print_list(struct page *page, struct chains *chains)
{
	bool flat = chains->style->mode == CHAINS_FLAT;
	struct links ends = {}, frames = {};
	char value[CHAIN_VALUE_SIZE];

	chains_list_ends(chains, &ends);
	for (size_t i = 0; i < ends.count && !is_full(page); i++) {
		chain_list_frames(ends.at[i], &frames);
		put_between(page, flat ? NO_RAIL : "",
			    chains_format_value(chains, ends.at[i], value), flat ? "\n" : " ");
		array_each(frame, &frames) {
			const char *text = (*frame)->label->text;

			if (flat)
				put_between(page, TOP_MARGIN "    ", text, "\n");
			else if (page->writer)
				folded_put_frame(page->writer, text, frame == frames.at);
			else
				page->size += 1 + strlen(text);
		}
		put(page, "\n", 1);
	}
	free(ends.at);
	free(frames.at);
}

/* Returns whether there was room for all. */
static bool print_entries(struct page *page, struct entries *entries,
			  const struct report_style *style)
{
	array_each(entry, &entries->sorted) {
		struct chains chains;

		if (is_full(page) || !report_shows(entries->tree, style, entry))
			break;
		if (page->writer) {
			autofree char *line = report_format_entry(entries->tree, style, entry);

			put_between(page, " ", line, "\n");
		}
		if (!chains_may_show(entries->tree, entry, &style->chains))
			continue;
		chains_init(&chains, entries, entry, &style->chains);
		(chains_form_tree(style->chains.mode) ? print_tree : print_list)(page, &chains);
		chains_deinit(&chains);
	}
	return !is_full(page);
}

/* 0 if whole chains fit. Otherwise the greatest power of two that does, and 2 at least. */
static uint32_t fitting_max_stack(struct entries *entries, struct report_style style)
{
	const uint64_t limit = CHAIN_BYTES + CHAIN_BYTES_PER_PATH * entries->paths;

	if (print_entries(&(struct page){ .limit = limit }, entries, &style))
		return 0;
	style.chains.max_stack = 4;
	while (print_entries(&(struct page){ .limit = limit }, entries, &style))
		style.chains.max_stack *= 2;
	return style.chains.max_stack / 2;
}

void report_print(struct writer *writer, const struct call_tree *tree,
		  const struct report_style *asked)
{
	autofree char *summary = report_format_summary(tree);
	autofree char *titles = report_format_titles(tree, asked);
	struct report_style style = *asked;
	struct entries entries;

	entries_init(&entries, tree, style.by_function, style.by_self);
	writer_format(writer, "# %s\n", summary);
	if (!style.chains.max_stack &&
	    (style.chains.max_stack = fitting_max_stack(&entries, style)))
		writer_format(
			writer,
			"# Chains show %u frames, and then \"...\" for the rest; --max-stack N "
			"shows more\n",
			style.chains.max_stack);
	writer_format(writer, "#\n#%s\n#\n", titles);
	print_entries(&(struct page){ writer }, &entries, &style);
	entries_deinit(&entries);
}

void report_print_tasks(struct writer *writer, const struct task_tree *tree)
{
	const struct task_node *node = tree->top.first_child;
	char comm[TASK_NAME_SIZE];
	int depth = 0;

	writer_format(writer, "# %8s %8s %8s  %s\n", "pid", "tid", "ppid", "comm");
	while (node) {
		const struct task *task = &node->task;

		writer_format(writer, "  %8lld %8lld %8lld |%*s", task_id(task->pid),
			      task_id(task->tid), task_id(task->parent_pid ?: UNKNOWN_TID),
			      MIN(depth, DEEPEST_INDENT), "");
		if (depth > DEEPEST_INDENT)
			writer_format(writer, "[%d] ", depth);
		writer_puts(writer, task_comm(comm, task));
		if (task->cgroup)
			writer_format(writer, "  [%s]", task->cgroup->label);
		writer_puts(writer, "\n");
		if (node->first_child) {
			node = node->first_child;
			depth++;
			continue;
		}
		for (; node->parent && !node->next_sibling; depth--)
			node = node->parent;
		node = node->next_sibling;
	}
}
