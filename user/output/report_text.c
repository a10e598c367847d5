/* Prints call chains and the task tree in the layouts of perf report. */
#include "output/report_text.h"

#include "output/folded.h"

#define TOP_MARGIN "            "
#define RAIL "|          "
#define NO_RAIL "           "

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

static void put_margin(struct writer *writer, const struct margin *margin)
{
	writer_put(writer, margin->text.at, margin->text.count);
}

/* A link that carries all of its parent's weight continues its parent's branch. */
static void print_link(struct writer *writer, const struct chains *chains, struct link *link,
		       struct margin *margin)
{
	const struct link *parent = link->parent;
	char value[CHAIN_VALUE_SIZE];

	margin->text.count = margin->lengths.at[parent->depth];
	put_margin(writer, margin);
	if (parent->label && parent->children.count == 1 && !parent->own &&
	    chains->style->value != VALUE_COUNT) {
		writer_format(writer, "%s\n", link->label->text);
	} else {
		bool last = !chains_sibling(chains, link);

		writer_puts(writer, "|\n");
		put_margin(writer, margin);
		writer_format(writer, "%c--%s--%s\n", last ? ' ' : '|',
			      chains_format_value(chains, link, value), link->label->text);
		margin_append(margin, last ? NO_RAIL : RAIL);
	}
	*array_item(&margin->lengths, link->depth) = margin->text.count;
}

static void print_tree(struct writer *writer, struct chains *chains)
{
	struct link *top = &chains->top;
	struct margin margin = {};

	if (!chains_shows(chains, top) || !chains_branch(chains, top))
		return;
	margin_append(&margin, TOP_MARGIN);
	if (top->label) {
		writer_format(writer, TOP_MARGIN "|\n" TOP_MARGIN "---%s\n", top->label->text);
		margin_append(&margin, "   ");
	}
	*array_add(&margin.lengths) = margin.text.count;
	for (struct link *link = top;
	     !writer->error && (link = chains_next(chains, top, link, true));)
		print_link(writer, chains, link, &margin);
	writer_puts(writer, "\n");
	free(margin.text.at);
	free(margin.lengths.at);
}

static void print_list(struct writer *writer, struct chains *chains)
{
	bool flat = chains->style->mode == CHAINS_FLAT;
	struct links ends = {}, frames = {};
	char value[CHAIN_VALUE_SIZE];

	chains_list_ends(chains, &ends);
	array_each(end, &ends) {
		chain_list_frames(*end, &frames);
		writer_format(writer, flat ? NO_RAIL "%s\n" : "%s ",
			      chains_format_value(chains, *end, value));
		array_each(frame, &frames) {
			if (flat)
				writer_format(writer, TOP_MARGIN "    %s\n", (*frame)->label->text);
			else
				folded_put_frame(writer, (*frame)->label->text, frame == frames.at);
		}
		writer_puts(writer, "\n");
	}
	free(ends.at);
	free(frames.at);
}

void report_print(struct writer *writer, const struct call_tree *tree,
		  const struct report_style *style)
{
	autofree char *summary = report_format_summary(tree);
	autofree char *titles = report_format_titles(tree, style);
	enum chain_mode mode = style->chains.mode;
	struct entries entries;

	writer_format(writer, "# %s\n#\n#%s\n#\n", summary, titles);
	entries_init(&entries, tree, style->by_function, style->by_self);
	array_each(entry, &entries) {
		if (writer->error || !report_shows(tree, style, entry))
			break;

		autofree char *line = report_format_entry(tree, style, entry);
		struct chains chains;

		writer_format(writer, " %s\n", line);
		chains_init(&chains, tree, entry, &style->chains);
		if (mode == CHAINS_GRAPH || mode == CHAINS_FRACTAL)
			print_tree(writer, &chains);
		else if (mode != CHAINS_NONE)
			print_list(writer, &chains);
		chains_deinit(&chains);
	}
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

		writer_format(writer, "  %8lld %8lld %8lld |%*s%s", task_id(task->pid),
			      task_id(task->tid), task_id(task->parent_pid ?: UNKNOWN_TID), depth,
			      "", task_comm(comm, task));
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
