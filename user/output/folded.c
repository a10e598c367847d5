/* Prints folded stacks. If tasks are among the tree's keys, each stack begins with its task. */
#include "output/export.h"
#include "output/report_columns.h"

static void print_group(struct writer *writer, const struct call_tree *tree,
			const struct tree_group *group)
{
	bool named = tree_names_groups(tree);
	const struct path *top = &group->path;
	autofree ARRAY(const char *) names = {};
	char name[GROUP_NAME_SIZE];
	borrow_paths(tree, group);

	*array_add(&names) = group_name(name, tree, group);
	for (const struct path *path = top; !writer->error && (path = path_next(top, path));) {
		*array_item(&names, path->depth) = path->label->text;
		if (!path->self)
			continue;
		for (uint32_t i = !named; i <= path->depth; i++)
			folded_put_frame(writer, names.at[i], i == !named);
		writer_format(writer, " %" PRIu64 "\n", path->self);
	}
}

static int print_tree(const struct export_target *to, const struct call_tree *tree)
{
	array_each(group, &tree->groups)
		print_group(to->writer, tree, *group);
	return 0;
}

const struct export_format folded_format = { .print_tree = print_tree };
