/* Matches cgroups against the names and paths that users give. */
#include "model/cgroup.h"

enum cgroup_match cgroup_match(const struct cgroup *cgroup, const char *name_or_id)
{
	if (!*cgroup->runtime)
		return MATCH_NONE;
	if (strcmp(cgroup->label, name_or_id) == 0 || strcmp(cgroup->name, name_or_id) == 0)
		return MATCH_NAME;
	return strncmp(cgroup->container_id, name_or_id, strlen(name_or_id)) == 0 ?
		       MATCH_ID_PREFIX :
		       MATCH_NONE;
}

bool cgroup_path_is_within(const char *path, const char *top)
{
	size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);

	return strncmp(path, top, length) == 0 && (!path[length] || path[length] == '/');
}

char *cgroup_normal_path(const char *given)
{
	static const char *const mounts[] = { "/sys/fs/cgroup/unified", "/sys/fs/cgroup" };

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
		if (cgroup_path_is_within(given, mounts[i])) {
			given += strlen(mounts[i]);
			break;
		}
	}

	autofree char *copy = must_strdup(given);
	char *path = must_alloc(strlen(given) + 2, 1), *end = path;

	*path = '/';
	for (char *rest = copy, *part; (part = strsep(&rest, "/"));) {
		if (*part && strcmp(part, ".") != 0)
			end = stpcpy(stpcpy(end, "/"), part);
	}
	return path;
}

void cgroup_add_candidate(struct strings *candidates, const struct cgroup *cgroup)
{
	autofree char *text = *cgroup->container_id ? must_format("%s (%.12s)", cgroup->label,
								  cgroup->container_id) :
						      must_strdup(cgroup->label);

	/* Containers come before units, of which every host has dozens. */
	if (strings_add_once(candidates, text) && strcmp(cgroup->runtime, "systemd") != 0) {
		char *added = candidates->at[candidates->count - 1];

		memmove(candidates->at + 1, candidates->at,
			(candidates->count - 1) * sizeof(char *));
		candidates->at[0] = added;
	}
}
