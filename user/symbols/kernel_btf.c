/* Looks up functions, layouts and constants in the running kernel's BTF. */
#include "symbols/kernel_btf.h"

#include <bpf/btf.h>
#include <string.h>

#include "base/log.h"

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
	btf__free(types->vmlinux);
	types->vmlinux = NULL;
}

/* BTF cannot say which of several functions of one name it means, so those get no label. */
static void label(const struct btf *btf, uint32_t first_id, const struct kallsyms *kallsyms,
		  const char *module)
{
	for (uint32_t id = first_id; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		struct symbol *match = NULL;
		unsigned int matches = 0;

		if (!btf_is_func(type))
			continue;
		for (struct symbol *symbol =
			     kallsyms_find(kallsyms, btf__name_by_offset(btf, type->name_off));
		     symbol; symbol = symbol->namesake) {
			if (symbol->module == module) {
				match = symbol;
				matches++;
			}
		}
		if (matches == 1)
			match->btf_id = id;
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

int kernel_btf_offset(const struct kernel_btf *types, const char *structure, const char *member)
{
	const struct btf_type *type = find_struct(types->vmlinux, structure);

	for (uint32_t i = 0; type && i < btf_vlen(type); i++) {
		if (strcmp(btf__name_by_offset(types->vmlinux, btf_members(type)[i].name_off),
			   member) == 0)
			return (int)btf_member_bit_offset(type, i) / 8;
	}
	return -ENOENT;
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
