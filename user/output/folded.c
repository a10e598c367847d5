/* Prints folded stacks. */
#include "output/folded.h"

#include <inttypes.h>

void folded_put_frame(struct writer *writer, const char *name, bool first)
{
	char *out = writer_reserve(writer, strlen(name) + 1);

	if (!first)
		*out++ = ';';
	for (; *name; name++)
		*out++ = *name == ';' ? ':' : *name;
	writer->at = out;
}

static void print_group(struct writer *writer, const struct call_tree *tree,
			const struct group *group)
{
	bool named = tree_names_groups(tree);
	const struct path *top = &group->path;
	ARRAY(const char *) names = {};
	char name[GROUP_NAME_SIZE];

	*array_add(&names) = group_name(name, tree, group);
	for (const struct path *path = top; !writer->error && (path = path_next(top, path));) {
		*array_item(&names, path->depth) = path->label->text;
		if (!path->self)
			continue;
		for (uint32_t i = !named; i <= path->depth; i++)
			folded_put_frame(writer, names.at[i], i == !named);
		writer_format(writer, " %" PRIu64 "\n", path->self);
	}
	free(names.at);
}

void folded_print(struct writer *writer, const struct call_tree *tree)
{
	array_each(group, &tree->groups)
		print_group(writer, tree, *group);
}
