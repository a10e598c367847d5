/* Reads /proc/kallsyms. */
#include "symbols/kallsyms.h"

#include <ctype.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "model/code.h"

/* Only the part that is used takes memory. */
#define ROOM_FOR_SYMBOLS (1 << 19)

static bool starts_with(const char *string, const char *prefix)
{
	return strncmp(string, prefix, strlen(prefix)) == 0;
}

static bool is_wanted_variable(const char *name)
{
	/* _etext is no code to arm64's linker. */
	static const char *const names[] = {
		"_etext",    "bpf_prog_active",	  "kill_ftrace_graph", "preempt_dynamic_mode",
		"runqueues", "syscalls_metadata", "gfpflag_names"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (name[0] == names[i][0] && strcmp(name, names[i]) == 0)
			return true;
	}
	return starts_with(name, "ftrace_");
}

/*
 * Since 9f2899fe36a6 ("objtool: Add option to generate prefix symbols"), the padding before a
 * function has a symbol. We need it only as the end of the previous function.
 */
static bool is_padding(const char *name)
{
	return starts_with(name, "__pfx_") || starts_with(name, "__cfi_");
}

/* Each load of a module gets a string of its own, so that pointers tell loads apart. */
static const char *module_name(struct kallsyms *kallsyms, const char *name)
{
	struct strings *modules = &kallsyms->modules;
	const size_t *added = stack_top(&kallsyms->additions);

	if (!modules->count || (added && *added == kallsyms->symbols.count) ||
	    strcmp(modules->at[modules->count - 1], name) != 0)
		strings_add(modules, name);
	return modules->at[modules->count - 1];
}

static void note_data(struct kallsyms *kallsyms, uint64_t address)
{
	const uint64_t *last = stack_top(&kallsyms->data_blocks);
	uint64_t block = address - address % DATA_BLOCK_SIZE;

	if (!last || *last != block)
		*array_add(&kallsyms->data_blocks) = block;
}

/* "ADDRESS TYPE NAME", then a tab and "[MODULE]" outside the kernel image. */
static void add_line(struct kallsyms *kallsyms, char *line, const struct strings *only_modules)
{
	uint64_t address = 0;

	for (; isxdigit((unsigned char)*line); line++)
		address = address << 4 | (*line <= '9' ? *line - '0' : (*line | 0x20) - 'a' + 10);
	if (line[0] != ' ' || !line[1] || line[2] != ' ')
		return;

	bool is_code = (line[1] | 0x20) == 't' || (line[1] | 0x20) == 'w';
	char *name = line + 3, *end = name + strcspn(name, "\t\n");
	char *module = end[0] == '\t' && end[1] == '[' ? end + 2 : NULL;

	*end = '\0';
	if (module)
		module[strcspn(module, "]")] = '\0';
	/* BPF programs and trampolines are freed and their addresses reused while we trace. */
	if (module && (strcmp(module, "bpf") == 0 || starts_with(module, "__builtin__")))
		return;
	if (only_modules && (!module || !strings_have(only_modules, module) ||
			     kallsyms->symbols.count == kallsyms->symbols.capacity))
		return;
	if (is_assembler_label(name))
		return;
	if ((line[1] | 0x20) == 'd' || (line[1] | 0x20) == 'r' || (line[1] | 0x20) == 'b')
		note_data(kallsyms, address);
	if (!is_code && !is_wanted_variable(name))
		return;
	*array_add(&kallsyms->symbols) = (struct symbol){
		.address = address,
		.name = is_padding(name) ? NULL : must_strdup(name),
		.module = module ? module_name(kallsyms, module) : NULL,
		.size = kallsyms->symbols.count, /* for now, to keep the sort stable */
		.is_code = is_code,
	};
}

static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return a->size < b->size ? -1 : 1;
}

/* The kernel image comes first and in order; only the modules need sorting. */
static void sort_modules(struct kallsyms *kallsyms, size_t first)
{
	size_t count = kallsyms->symbols.count;

	while (first < count && !kallsyms->symbols.at[first].module)
		first++;
	qsort(kallsyms->symbols.at + first, count - first, sizeof(struct symbol), by_address);
}

static void measure_and_drop_padding(struct kallsyms *kallsyms, size_t first)
{
	struct symbol *symbols = kallsyms->symbols.at;
	size_t count = kallsyms->symbols.count, kept = first, next = first, page = getpagesize();

	for (size_t i = first; i < count; i++) {
		struct symbol symbol = symbols[i];

		while (next < count && (next <= i || symbols[next].address == symbol.address))
			next++;
		/* A module's last function has no next symbol, so it runs to the page's end. */
		if (next < count && symbols[next].module == symbol.module && symbols[next].is_code)
			symbol.size = symbols[next].address - symbol.address;
		else
			symbol.size = page - symbol.address % page;
		if (symbol.name)
			symbols[kept++] = symbol;
	}
	kallsyms->symbols.count = kept;
}

static struct symbol *find_with_key(const struct kallsyms *kallsyms, const char *name,
				    uint64_t *key)
{
	struct symbol *symbol;

	*key = text_hash(name, strlen(name));
	return map_find(&kallsyms->by_name, *key, symbol, strcmp(symbol->name, name) == 0);
}

static uint64_t stem_hash(const char *name)
{
	return text_hash(name, function_stem_length(name));
}

const struct symbol_list *kallsyms_clones(const struct kallsyms *kallsyms, const char *stem)
{
	return map_get(&kallsyms->clones, stem_hash(stem));
}

static void destroy_symbol_list(void *list)
{
	free(((struct symbol_list *)list)->at);
	free(list);
}

static void index_names(struct kallsyms *kallsyms, size_t first)
{
	for (size_t i = first; i < kallsyms->symbols.count; i++) {
		struct symbol *symbol = &kallsyms->symbols.at[i];

		if (!strchr(symbol->name, '.'))
			continue;

		uint64_t key = stem_hash(symbol->name);
		struct symbol_list *clones =
			map_get(&kallsyms->clones, key) ?: NEW(struct symbol_list);

		*array_add(clones) = symbol;
		map_put(&kallsyms->clones, key, clones);
	}
	for (size_t i = kallsyms->symbols.count; i-- > first;) {
		uint64_t key;
		struct symbol *symbol = &kallsyms->symbols.at[i],
			      *known = find_with_key(kallsyms, symbol->name, &key);

		/* The image's symbol stays ahead of a later module's. */
		if (known && known < symbol) {
			symbol->namesake = known->namesake;
			known->namesake = symbol;
		} else {
			symbol->namesake = known;
			map_put(&kallsyms->by_name, key, symbol);
		}
	}
}

static int explain_hidden_addresses(const char *path)
{
	autofree char *level = NULL;

	if (file_read("/proc/sys/kernel/kptr_restrict", 64, &level) > 0 && level[0] >= '2')
		return fail(
			EPERM,
			"%s hides the kernel's addresses even from root, as kernel.kptr_restrict "
			"is 2; 'sysctl kernel.kptr_restrict=1' still hides them from other users",
			path);
	return fail(EPERM, "%s hides the kernel's addresses; run with CAP_SYSLOG", path);
}

static int read_symbols(struct kallsyms *kallsyms, const char *path,
			const struct strings *only_modules)
{
	autofclose FILE *file = fopen(path, "re");
	autofree char *line = NULL;
	size_t capacity = 0, first = kallsyms->symbols.count;

	if (!file)
		return fail_errno(errno, "cannot read %s", path);
	while (getline(&line, &capacity, file) > 0)
		add_line(kallsyms, line, only_modules);

	const struct symbol *last = stack_top(&kallsyms->symbols);

	if (!last || !last->address)
		return explain_hidden_addresses(path);
	sort_modules(kallsyms, first);
	measure_and_drop_padding(kallsyms, first);
	index_names(kallsyms, first);
	return 0;
}

int kallsyms_init(struct kallsyms *kallsyms, const char *path)
{
	*kallsyms =
		(struct kallsyms){ .symbols = { must_alloc(ROOM_FOR_SYMBOLS, sizeof(struct symbol)),
						0, ROOM_FOR_SYMBOLS } };

	int error = read_symbols(kallsyms, path, NULL);
	size_t image = 0;

	if (error) {
		kallsyms_deinit(kallsyms);
		return error;
	}
	/* On arm64 they may lie below the image. */
	while (image < kallsyms->symbols.count && !kallsyms->symbols.at[image].module)
		image++;
	*array_add(&kallsyms->additions) = image;
	return 0;
}

int kallsyms_add_modules(struct kallsyms *kallsyms, const char *path, const struct strings *modules)
{
	*array_add(&kallsyms->additions) = kallsyms->symbols.count;
	if (kallsyms->symbols.count > kallsyms->symbols.capacity - kallsyms->symbols.capacity / 8)
		return fail(E2BIG,
			    "too many modules have been loaded during this trace to name more");
	return read_symbols(kallsyms, path, modules);
}

void kallsyms_retire_module(struct kallsyms *kallsyms, const char *module)
{
	array_each(symbol, &kallsyms->symbols) {
		if (symbol->module && strcmp(symbol->module, module) == 0)
			symbol->is_code = symbol->traceable = false;
	}
}

void kallsyms_deinit(struct kallsyms *kallsyms)
{
	array_each(symbol, &kallsyms->symbols)
		free(symbol->name);
	free(kallsyms->symbols.at);
	free(kallsyms->additions.at);
	free(kallsyms->data_blocks.at);
	map_deinit(&kallsyms->by_name, NULL);
	map_deinit(&kallsyms->clones, destroy_symbol_list);
	strings_deinit(&kallsyms->modules);
	*kallsyms = (struct kallsyms){};
}

struct symbol *kallsyms_find(const struct kallsyms *kallsyms, const char *name)
{
	uint64_t key;

	return find_with_key(kallsyms, name, &key);
}

struct symbol *kallsyms_first_alias(const struct kallsyms *kallsyms, struct symbol *symbol)
{
	while (symbol > kallsyms->symbols.at && symbol[-1].address == symbol->address &&
	       symbol[-1].module == symbol->module)
		symbol--;
	return symbol;
}

struct symbol *kallsyms_around(const struct kallsyms *kallsyms, uint64_t address)
{
	for (size_t part = kallsyms->additions.count + 1, end = kallsyms->symbols.count; part--;) {
		size_t start = part ? kallsyms->additions.at[part - 1] : 0;
		struct symbol *symbol = floor_item(kallsyms->symbols.at + start, end - start,
						   sizeof(*symbol), address);

		symbol = symbol ? kallsyms_first_alias(kallsyms, symbol) : NULL;
		if (symbol && symbol->is_code && address - symbol->address < symbol->size)
			return symbol;
		end = start;
	}
	return NULL;
}
