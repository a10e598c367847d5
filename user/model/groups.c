/* Interns the values of --by. */
#include "model/groups.h"

#include "base/text.h"
#include "model/cgroup.h"

#define LABEL_SIZE 512

void groups_deinit(struct groups *self)
{
	array_each(group, self) {
		free((*group)->label);
		free(*group);
	}
	free(self->at);
	map_deinit(&self->by_label, NULL);
}

const struct group *groups_find(struct groups *self, enum group_kind kind, const char *label,
				uint64_t number)
{
	if (!self->count && kind != GROUP_UNKNOWN)
		groups_find(self, GROUP_UNKNOWN, NULL, 0);
	label = label ?: kind == GROUP_OVERFLOW ? "(overflow)" : "?";

	/* Texts that differ only in what cannot be printed are one group, as they look like one. */
	char printable[LABEL_SIZE];
	size_t length = strnlen(label, sizeof(printable) - 1);

	*(char *)mempcpy(printable, label, length) = '\0';
	text_make_printable(printable, length);

	uint64_t key = text_hash(printable, length);
	struct group *group;

	if (map_find(&self->by_label, key, group,
		     (group->kind == GROUP_TEXT) == (kind == GROUP_TEXT) &&
			     strcmp(group->label, printable) == 0))
		return group;
	if (self->count >= MAX_GROUPS && kind != GROUP_OVERFLOW)
		return groups_find(self, GROUP_OVERFLOW, NULL, 0);
	group = NEW_WITH(struct group, must_strdup(printable), number, kind, self->count);
	map_put(&self->by_label, key, *array_add(self) = group);
	return group;
}

const struct group *grouping_find(const struct grouping *self, const struct cgroup *cgroup,
				  uint32_t group)
{
	if (self->by_container)
		return groups_find(self->groups, GROUP_TEXT, cgroup_label(cgroup), 0);
	return group ? self->groups->at[group] : groups_find(self->groups, GROUP_UNKNOWN, NULL, 0);
}
