/* Looks up functions, layouts and constants in the running kernel's BTF. */
#include "symbols/kernel_btf.h"

#include <bpf/btf.h>
#include <glob.h>

#define BTF_FOLDER "/sys/kernel/btf/"

struct module_btf {
	struct btf *btf; /* NULL if the module has none */
};

int kernel_btf_init(struct kernel_btf *types)
{
	*types = (struct kernel_btf){ .vmlinux = btf__parse_raw(BTF_FOLDER "vmlinux") };
	if (!types->vmlinux && errno == ENOENT)
		return fail(ENOENT,
			    "this kernel has no BTF: " BTF_FOLDER "vmlinux is missing; boot one "
			    "built with CONFIG_DEBUG_INFO_BTF=y, or mount /sys");
	return types->vmlinux ? 0 : fail_errno(errno, "cannot read " BTF_FOLDER "vmlinux");
}

static void module_btf_destroy(void *module)
{
	btf__free(((struct module_btf *)module)->btf);
	free(module);
}

void kernel_btf_deinit(struct kernel_btf *types)
{
	map_deinit(&types->modules, module_btf_destroy);
	map_deinit(&types->enumerations, NULL);
	array_each(btf, &types->every_module)
		btf__free(*btf);
	array_release(&types->every_module);
	btf__free(types->vmlinux);
	types->vmlinux = NULL;
}

/* The only symbol of that name in `module`, or in the kernel image for NULL. */
static struct symbol *sole_symbol(const struct kallsyms *kallsyms, const char *name,
				  const char *module)
{
	struct symbol *match = NULL;

	for (struct symbol *symbol = kallsyms_find(kallsyms, name); symbol;
	     symbol = symbol->namesake) {
		if (symbol->module == module && match)
			return NULL;
		if (symbol->module == module)
			match = symbol;
	}

	/* Unlike a clone, a function that ThinLTO has renamed keeps its prototype. */
	const struct symbol_list *clones = kallsyms_clones(kallsyms, name);
	size_t length = clones ? strlen(name) : 0;

	for (size_t i = 0; clones && i < clones->count; i++) {
		struct symbol *clone = clones->at[i];

		if (clone->module != module || strncmp(clone->name, name, length) != 0 ||
		    strstr(clone->name, THIN_LTO_SUFFIX) != clone->name + length)
			continue;
		if (match)
			return NULL;
		match = clone;
	}
	return match;
}

/*
 * Sets `btf_id` in symbols. BTF has names but no addresses, so a symbol gets none if another has
 * its name, or if BTF repeats the name with other types. A weak function and its override agree.
 */
static void label(const struct btf *btf, uint32_t first_id, const struct kallsyms *kallsyms,
		  const char *module)
{
	for (uint32_t id = first_id; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		struct symbol *symbol =
			btf_is_func(type) ?
				sole_symbol(kallsyms, btf__name_by_offset(btf, type->name_off),
					    module) :
				NULL;

		if (!symbol)
			continue;
		symbol->btf_disagrees |= symbol->btf_id && btf_signature(btf, symbol->btf_id) !=
								   btf_signature(btf, id);
		symbol->btf_id = symbol->btf_disagrees ? 0 : id;
	}
}

void kernel_btf_label(const struct kernel_btf *types, const struct kallsyms *kallsyms)
{
	label(types->vmlinux, 1, kallsyms, NULL);
}

const struct btf *kernel_btf_of(struct kernel_btf *types, const struct kallsyms *kallsyms,
				const struct symbol *symbol)
{
	if (!symbol->module)
		return types->vmlinux;

	struct module_btf *module = map_get(&types->modules, (uintptr_t)symbol->module);

	if (!module) {
		autofree char *path = must_format(BTF_FOLDER "%s", symbol->module);

		module = NEW(struct module_btf);
		module->btf = btf__parse_raw_split(path, types->vmlinux);
		map_put(&types->modules, (uintptr_t)symbol->module, module);
		if (module->btf)
			label(module->btf, btf__type_cnt(types->vmlinux), kallsyms, symbol->module);
	}
	return module->btf;
}

void kernel_btf_read_every_module(struct kernel_btf *types)
{
	cleanup(globfree) glob_t files = {};

	if (!types->has_every_module)
		glob(BTF_FOLDER "*", 0, NULL, &files);
	types->has_every_module = true;
	for (size_t i = 0; i < files.gl_pathc; i++) {
		struct btf *btf = strcmp(files.gl_pathv[i], BTF_FOLDER "vmlinux") != 0 ?
					  btf__parse_raw_split(files.gl_pathv[i], types->vmlinux) :
					  NULL;

		if (btf)
			*array_add(&types->every_module) = btf;
	}
}

int kernel_btf_function(const struct kernel_btf *types, const char *name)
{
	return btf__find_by_name_kind(types->vmlinux, name, BTF_KIND_FUNC);
}

static const struct btf_type *find_struct(const struct btf *btf, const char *name)
{
	int id = btf__find_by_name_kind(btf, name, BTF_KIND_STRUCT);

	return id < 0 ? NULL : btf__type_by_id(btf, id);
}

int kernel_btf_size(const struct kernel_btf *types, const char *structure)
{
	const struct btf_type *type = find_struct(types->vmlinux, structure);

	return type ? (int)type->size : -ENOENT;
}

struct btf_field btf_find_field(const struct btf *btf, const struct btf_type *type,
				const char *path)
{
	size_t length = strcspn(path, ".");

	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *name = btf__name_by_offset(btf, member->name_off);
		struct btf_field found = { member->type, 0, btf_member_bitfield_size(type, i) };

		if (*name && (strncmp(name, path, length) != 0 || name[length]))
			continue;
		if (!*name || path[length])
			found = btf_find_field(
				btf, btf__type_by_id(btf, btf_plain_id(btf, member->type)),
				*name ? path + length + 1 : path);
		if (found.type) {
			found.offset += btf_member_bit_offset(type, i);
			return found;
		}
	}
	return (struct btf_field){};
}

int kernel_btf_offset(const struct kernel_btf *types, const char *structure, const char *member)
{
	const struct btf *btf = types->vmlinux;
	struct btf_field field = btf_find_field(btf, find_struct(btf, structure), member);

	return field.type ? (int)field.offset / 8 : -ENOENT;
}

int64_t kernel_btf_per_cpu_offset(const struct kernel_btf *types, const char *variable)
{
	const struct btf *btf = types->vmlinux;
	int id = btf__find_by_name_kind(btf, ".data..percpu", BTF_KIND_DATASEC);
	const struct btf_type *section = id < 0 ? NULL : btf__type_by_id(btf, id);

	for (int i = 0; section && i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *place = &btf_var_secinfos(section)[i];
		uint32_t name = btf__type_by_id(btf, place->type)->name_off;

		if (strcmp(btf__name_by_offset(btf, name), variable) == 0)
			return place->offset;
	}
	return -ENOENT;
}

bool kernel_btf_member_is(const struct kernel_btf *types, const char *structure, const char *member,
			  const char *type_name)
{
	const struct btf *btf = types->vmlinux;
	uint32_t id = btf_find_field(btf, find_struct(btf, structure), member).type;

	return strcmp(btf__name_by_offset(btf, btf__type_by_id(btf, id)->name_off), type_name) == 0;
}

int64_t kernel_btf_enumerator(const struct kernel_btf *types, const char *name)
{
	const struct btf *btf = types->vmlinux;

	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		for (uint32_t i = 0; btf_is_enum(type) && i < btf_vlen(type); i++) {
			if (strcmp(btf__name_by_offset(btf, btf_enum(type)[i].name_off), name) == 0)
				return (uint32_t)btf_enum(type)[i].val;
		}
	}
	return -ENOENT;
}
