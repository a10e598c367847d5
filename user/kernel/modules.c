/* Reads /proc/modules and /sys/module. */
#include "kernel/modules.h"

#include "base/file.h"

#define LIST_LIMIT (1 << 20)

static uint64_t inode_of(const char *module, const char *file)
{
	autofree char *path = must_format("/sys/module/%s/%s", module, file);
	struct stat status;

	return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* A line is "NAME SIZE USES USERS STATE ADDRESS". */
static struct modules read_list(void)
{
	autofree char *text = NULL;
	struct modules modules = {};

	file_read("/proc/modules", LIST_LIMIT, &text);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *address = strstr(line, " Live 0x");

		modules.any_loading |= strstr(line, " Loading 0x") != NULL;
		if (!address)
			continue;

		struct module *module = array_add(&modules);

		snprintf(module->name, sizeof(module->name), "%.*s", (int)strcspn(line, " "), line);
		module->address = strtoull(address + strlen(" Live "), NULL, 16);
	}
	return modules;
}

struct modules modules_list(void)
{
	struct modules modules = read_list();

	array_each(module, &modules)
		module->inode = inode_of(module->name, "");
	return modules;
}

static const struct module *find_in_place(const struct modules *known, const struct module *module)
{
	array_each(each, known) {
		if (each->address == module->address && strcmp(each->name, module->name) == 0)
			return each;
	}
	return NULL;
}

bool modules_have(const struct modules *known, const struct module *module)
{
	const struct module *found = find_in_place(known, module);

	return found && found->inode == module->inode;
}

bool modules_may_have_replaced(const struct modules *known, const char *name)
{
	autofree struct modules now = read_list();
	bool any_new = now.any_loading;

	array_each(module, &now) {
		bool is_known = find_in_place(known, module);

		if (is_known && strcmp(module->name, name) == 0)
			return false;
		any_new |= !is_known;
	}
	return any_new;
}

bool module_is_built_in(const char *name)
{
	return inode_of(name, "") && !inode_of(name, "initstate");
}
