/*
 * Inline chains and source lines from the DWARF of one ELF file.
 *
 * libdw's own scope search walks a whole unit for every address, and trusts .debug_aranges, which
 * clang omits. So this keeps three levels of address ranges, each built when first needed: units,
 * a unit's functions, and a function's inline instances.
 */
#include "symbols/dwarf.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fnmatch.h>

#include "base/text.h"
#include "symbols/kallsyms.h"

/* Compilers stay far below this; it stops a damaged file from exhausting the stack. */
#define MAX_NESTING 256

struct range {
	uint64_t low, high; /* `low` is first, for array_floor() */
	struct scope *scope;
};

/* A unit, a function or an inline instance. */
struct scope {
	Dwarf_Die die;
	struct scope *outer; /* the inline instance around an inline instance */
	struct inline_instance *instance; /* made when a call site first needs it */
	bool indexed;
	ARRAY(struct range) inner;
};

struct dwarf {
	Dwfl *session;
	Dwfl_Module *file;
	Dwarf_Addr bias;
	struct code *code;
	const char *module;
	struct scope units;
	ARRAY(struct scope *) scopes;
	ARRAY(struct elf_symbol) symbols;
	struct map symbols_by_name;
};

/* The file itself has the DWARF. libdw's own search for more could start a download. */
static int no_other_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			 const char *file, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

struct dwarf *dwarf_create(const char *path, struct code *code, const char *module)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = no_other_file,
		.section_address = dwfl_offline_section_address,
	};
	struct dwarf *dwarf = NEW(struct dwarf);

	dwarf->code = code;
	dwarf->module = module;
	dwarf->session = dwfl_begin(&callbacks);
	dwarf->file = dwfl_report_offline(dwarf->session, "", path, -1);
	if (!dwarf->file || dwfl_report_end(dwarf->session, NULL, NULL) != 0) {
		dwarf_destroy(dwarf);
		return NULL;
	}
	return dwarf;
}

void dwarf_destroy(struct dwarf *dwarf)
{
	if (!dwarf)
		return;
	array_each(scope, &dwarf->scopes) {
		free((*scope)->inner.at);
		free(*scope);
	}
	free(dwarf->scopes.at);
	free(dwarf->units.inner.at);
	free(dwarf->symbols.at);
	map_deinit(&dwarf->symbols_by_name, NULL);
	dwfl_end(dwarf->session);
	free(dwarf);
}

/* Lists `die` among the ranges of `owner`. Returns NULL if it has no code, unless `always`. */
static struct scope *add_scope(struct dwarf *dwarf, struct scope *owner, Dwarf_Die *die,
			       bool always)
{
	Dwarf_Addr base, low, high;
	ptrdiff_t next = dwarf_ranges(die, 0, &base, &low, &high);

	if (next <= 0 && !always)
		return NULL;

	struct scope *scope = *array_add(&dwarf->scopes) = NEW(struct scope);

	scope->die = *die;
	for (; next > 0; next = dwarf_ranges(die, next, &base, &low, &high)) {
		if (low < high)
			*array_add(&owner->inner) = (struct range){ low, high, scope };
	}
	return scope;
}

/* For ranges and symbols, which both begin with an address. */
static int by_address(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static void finish_index(struct scope *scope)
{
	if (scope->inner.count)
		qsort(scope->inner.at, scope->inner.count, sizeof(struct range), by_address);
	scope->indexed = true;
}

/* For ranges that finish_index() has sorted and that do not overlap. */
static struct scope *scope_at(const struct scope *owner, uint64_t address)
{
	const struct range *range = array_floor(&owner->inner, address);

	return range && address < range->high ? range->scope : NULL;
}

#define each_child(child, parent)                           \
	for (int end = dwarf_child(parent, &(child)); !end; \
	     end = dwarf_siblingof(&(child), &(child)))

static void index_units(struct dwarf *dwarf)
{
	Dwarf *data = dwfl_module_getdwarf(dwarf->file, &dwarf->bias);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (data && dwarf_get_units(data, unit, &unit, NULL, NULL, &die, NULL) == 0)
		add_scope(dwarf, &dwarf->units, &die, false);
	finish_index(&dwarf->units);
}

/* Rust and C++ put functions into namespaces. */
static void index_functions(struct dwarf *dwarf, struct scope *unit, Dwarf_Die *parent, int nesting)
{
	Dwarf_Die die;

	each_child(die, parent) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_scope(dwarf, unit, &die, false);
		else if (tag == DW_TAG_namespace && nesting < MAX_NESTING)
			index_functions(dwarf, unit, &die, nesting + 1);
	}
}

static const char *name_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	return name ? name : dwarf_diename(die);
}

static bool same_number(Dwarf_Die *die, unsigned int one, unsigned int other)
{
	Dwarf_Attribute attribute;
	Dwarf_Word a = 0, b = 0;

	dwarf_formudata(dwarf_attr_integrate(die, one, &attribute), &a);
	dwarf_formudata(dwarf_attr_integrate(die, other, &attribute), &b);
	return a == b;
}

/*
 * GCC splits the rarely needed part of a function off as f.part.0, and often inlines that again. It
 * describes the part as a copy of f inside f, called from where f's name is declared. A function
 * that does call itself does so from its body.
 */
static bool is_part_of(Dwarf_Die *instance, Dwarf_Die *outer)
{
	if (!same_number(instance, DW_AT_call_line, DW_AT_decl_line))
		return false;

	const char *name = name_of(instance), *outer_name = name_of(outer);

	return name && outer_name && strcmp(name, outer_name) == 0 &&
	       same_number(instance, DW_AT_call_column, DW_AT_decl_column);
}

/* Leaves the ranges in tree order, outer before inner. */
static void index_instances(struct dwarf *dwarf, struct scope *function, struct scope *outer,
			    Dwarf_Die *parent, int nesting)
{
	Dwarf_Die die;

	if (nesting > MAX_NESTING)
		return;
	each_child(die, parent) {
		int tag = dwarf_tag(&die);
		bool inlined = tag == DW_TAG_inlined_subroutine;

		if (inlined && !is_part_of(&die, &(outer ?: function)->die)) {
			struct scope *scope = add_scope(dwarf, function, &die, true);

			scope->outer = outer;
			index_instances(dwarf, function, scope, &die, nesting + 1);
		} else if (inlined || tag == DW_TAG_lexical_block) {
			index_instances(dwarf, function, outer, &die, nesting + 1);
		}
	}
}

/* Also subtracts libdwfl's load bias from `*address`, as DWARF's addresses lack it. */
static struct scope *function_at(struct dwarf *dwarf, uint64_t *address, struct scope **unit)
{
	if (!dwarf->units.indexed)
		index_units(dwarf);
	*address -= dwarf->bias;
	*unit = scope_at(&dwarf->units, *address);
	if (!*unit)
		return NULL;
	if (!(*unit)->indexed) {
		index_functions(dwarf, *unit, &(*unit)->die, 0);
		finish_index(*unit);
	}
	return scope_at(*unit, *address);
}

static struct source_line source_line(struct dwarf *dwarf, const char *file, uint64_t line)
{
	return (struct source_line){ file ? code_name(dwarf->code, file) : NULL, line };
}

/* libdw's own dwarf_decl_file() takes file 0, which DWARF 5 uses, for none. */
static struct source_line line_in(struct dwarf *dwarf, Dwarf_Die *die, unsigned int file_name,
				  unsigned int line_name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, line_name, &attribute), &line) != 0 ||
	    dwarf_formudata(dwarf_attr_integrate(die, file_name, &attribute), &file) != 0 ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return (struct source_line){};
	return source_line(dwarf, dwarf_filesrc(files, file, NULL, NULL), line);
}

static const struct inline_instance *instance_of(struct dwarf *dwarf, struct scope *scope,
						 bool lines)
{
	if (!scope)
		return NULL;
	if (!scope->instance) {
		const struct inline_instance *outer = instance_of(dwarf, scope->outer, lines);
		const char *name = name_of(&scope->die);

		if (!name)
			name = "?";
		scope->instance = code_add_instance(
			dwarf->code, code_function(dwarf->code, name, strlen(name), dwarf->module),
			outer);
		if (lines)
			scope->instance->called =
				line_in(dwarf, &scope->die, DW_AT_call_file, DW_AT_call_line);
	}
	return scope->instance;
}

void dwarf_describe(struct dwarf *dwarf, uint64_t address, bool lines, struct call_site *site)
{
	struct scope *unit, *innermost = NULL;
	struct scope *function = function_at(dwarf, &address, &unit);

	if (unit && lines) {
		Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
		int line;

		if (row && dwarf_lineno(row, &line) == 0)
			site->where = source_line(dwarf, dwarf_linesrc(row, NULL, NULL), line);
	}
	if (!function)
		return;
	if (!function->indexed)
		index_instances(dwarf, function, NULL, &function->die, 0);
	function->indexed = true;
	array_each(range, &function->inner) {
		if (range->low <= address && address < range->high)
			innermost = range->scope;
	}
	site->inlined = instance_of(dwarf, innermost, lines);
}

struct source_line dwarf_definition(struct dwarf *dwarf, uint64_t address)
{
	struct scope *unit;
	struct scope *function = function_at(dwarf, &address, &unit);

	return function ? line_in(dwarf, &function->die, DW_AT_decl_file, DW_AT_decl_line) :
			  (struct source_line){};
}

static struct elf_symbol *find_symbol(const struct dwarf *dwarf, const char *name, uint64_t *key)
{
	struct elf_symbol *symbol;

	*key = text_hash(name, strlen(name));
	return map_find(&dwarf->symbols_by_name, *key, symbol, strcmp(symbol->name, name) == 0);
}

static void index_symbols(struct dwarf *dwarf)
{
	int count = dwfl_module_getsymtab(dwarf->file);

	array_reserve(&dwarf->symbols, 1);
	for (int i = 1; i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		GElf_Word section;
		const char *name = dwfl_module_getsym_info(dwarf->file, i, &symbol, &address,
							   &section, NULL, NULL);
		int type = GELF_ST_TYPE(symbol.st_info);

		if (name && *name && !is_assembler_label(name) && section != SHN_UNDEF &&
		    section != SHN_ABS && (type == STT_FUNC || type == STT_NOTYPE))
			*array_add(&dwarf->symbols) = (struct elf_symbol){ address, name };
	}
	qsort(dwarf->symbols.at, dwarf->symbols.count, sizeof(*dwarf->symbols.at), by_address);

	uint64_t following = 0, key;

	for (size_t i = dwarf->symbols.count; i--;) {
		struct elf_symbol *entry = &dwarf->symbols.at[i];

		if (i + 1 < dwarf->symbols.count && entry[1].address != entry->address)
			following = entry[1].address;
		entry->size = following ? following - entry->address : 0;
		entry->ambiguous = find_symbol(dwarf, entry->name, &key) != NULL;
		map_put(&dwarf->symbols_by_name, key, entry);
	}
}

void dwarf_index(struct dwarf *dwarf)
{
	if (!dwarf->symbols.at)
		index_symbols(dwarf);
	if (!dwarf->units.indexed)
		index_units(dwarf);
}

const struct elf_symbol *dwarf_symbol(struct dwarf *dwarf, const char *name)
{
	uint64_t key;

	if (!dwarf->symbols.at)
		index_symbols(dwarf);
	return find_symbol(dwarf, name, &key);
}

struct inline_search {
	const char *glob;
	inline_found_fn *found;
	void *context;
};

/* `outer` is the function or inline instance that `parent` is, or is a block of. */
static void search_body(const struct inline_search *search, Dwarf_Die *parent, Dwarf_Die *outer,
			const char *host, int nesting)
{
	Dwarf_Die die;

	if (nesting > MAX_NESTING)
		return;
	each_child(die, parent) {
		int tag = dwarf_tag(&die);
		const char *name = tag == DW_TAG_inlined_subroutine ? name_of(&die) : NULL;

		if (name && fnmatch(search->glob, name, 0) == 0 && !is_part_of(&die, outer))
			search->found(search->context, name, host);
		if (name || tag == DW_TAG_lexical_block)
			search_body(search, &die, name ? &die : outer, host, nesting + 1);
	}
}

/* A unit describes each function that it inlines once, at its top level. */
static bool unit_inlines(Dwarf_Die *unit, const char *glob)
{
	Dwarf_Die die;

	each_child(die, unit) {
		if (dwarf_tag(&die) != DW_TAG_subprogram || !dwarf_hasattr(&die, DW_AT_inline))
			continue;

		const char *name = name_of(&die);

		if (name && fnmatch(glob, name, 0) == 0)
			return true;
	}
	return false;
}

void dwarf_find_inlined(struct dwarf *dwarf, const char *glob, inline_found_fn *found,
			void *context)
{
	const struct inline_search search = { glob, found, context };
	Dwarf *data = dwfl_module_getdwarf(dwarf->file, &dwarf->bias);
	Dwarf_CU *unit = NULL;
	Dwarf_Die root, die;

	while (data && dwarf_get_units(data, unit, &unit, NULL, NULL, &root, NULL) == 0) {
		if (!unit_inlines(&root, glob))
			continue;
		each_child(die, &root) {
			bool has_code = dwarf_tag(&die) == DW_TAG_subprogram &&
					(dwarf_hasattr(&die, DW_AT_low_pc) ||
					 dwarf_hasattr(&die, DW_AT_ranges));

			if (has_code && name_of(&die))
				search_body(&search, &die, &die, name_of(&die), 0);
		}
	}
}
