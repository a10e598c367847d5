/* Interns functions and names, and owns inline instances and call sites. */
#include "model/code.h"

/* Otherwise libiberty declares basename() against the C library's. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "base/text.h"

#define MODULE_NAME_MAX 64

void code_deinit(struct code *code)
{
	array_each(function, &code->functions) {
		if ((*function)->label != (*function)->symbol)
			free((*function)->label);
		if ((*function)->symbol != (*function)->name)
			free((*function)->symbol);
		free((*function)->name);
	}
	array_each(memory, &code->owned)
		free(*memory);
	map_deinit(&code->by_name, NULL);
	map_deinit(&code->names, free);
	groups_deinit(&code->groups);
	free(code->functions.at);
	free(code->instances.at);
	free(code->sites.at);
	free(code->owned.at);
	*code = (struct code){};
}

void *code_alloc(struct code *code, size_t size)
{
	return *array_add(&code->owned) = must_alloc(1, size);
}

const char *code_name(struct code *code, const char *name)
{
	size_t length = strlen(name);
	autofree char *printable = must_strdup(name);

	text_make_printable(printable, length);

	uint64_t key = text_hash(printable, length);
	char *known;

	if (!map_find(&code->names, key, known, strcmp(known, printable) == 0))
		map_put(&code->names, key, known = must_strdup(printable));
	return known;
}

static char *printable_symbol(const char *name, const char *module)
{
	char *symbol = module ? must_format("%.*s [%.*s]", FUNCTION_NAME_MAX, name, MODULE_NAME_MAX,
					    module) :
				must_strndup(name, FUNCTION_NAME_MAX);

	text_make_printable(symbol, strlen(symbol));
	return symbol;
}

static struct function *add_function(struct code *code, const char *name, size_t length,
				     const char *module)
{
	struct function *function = code_alloc(code, sizeof(*function));

	function->name = must_strndup(name, length);
	function->module = module ? code_name(code, module) : NULL;
	function->symbol = printable_symbol(function->name, module);
	if (strcmp(function->symbol, function->name) == 0) {
		free(function->symbol);
		function->symbol = function->name;
	}

	bool mangled = name[0] == '_' && length > 2 && (name[1] == 'R' || name[1] == 'Z');
	autofree char *plain = mangled ? cplus_demangle(function->name, DMGL_AUTO) : NULL;

	function->label = plain ? printable_symbol(plain, module) : function->symbol;
	function->symbol_length = strlen(function->symbol);
	function->label_length = strlen(function->label);
	function->id = code->functions.count;
	*array_add(&code->functions) = function;
	return function;
}

static bool is_named(const struct function *function, const char *name, size_t length,
		     const char *module)
{
	return strncmp(function->name, name, length) == 0 && !function->name[length] &&
	       (function->module && module ? strcmp(function->module, module) == 0 :
					     function->module == module);
}

struct function *code_function(struct code *code, const char *name, size_t length,
			       const char *module)
{
	length = MIN(length, FUNCTION_NAME_MAX);

	uint64_t key = text_hash(name, length) ^ (module ? text_hash(module, strlen(module)) : 0);
	struct function *function;

	if (!map_find(&code->by_name, key, function, is_named(function, name, length, module)))
		map_put(&code->by_name, key, function = add_function(code, name, length, module));
	return function;
}

struct inline_instance *code_add_instance(struct code *code, const struct function *function,
					  const struct inline_instance *outer)
{
	struct inline_instance *instance = code_alloc(code, sizeof(*instance));

	instance->function = function;
	instance->outer = outer;
	instance->depth = outer ? outer->depth + 1 : 1;
	instance->id = code->instances.count;
	*array_add(&code->instances) = instance;
	return instance;
}

struct call_site *code_add_site(struct code *code, uint64_t address, const struct function *caller,
				uint32_t offset, uint32_t size)
{
	struct call_site *site = code_alloc(code, sizeof(*site));
	const char *cold = caller ? strstr(caller->name, ".cold") : NULL;

	site->address = address;
	site->caller = caller;
	site->host = cold ? code_function(code, caller->name, cold - caller->name, caller->module) :
			    caller;
	site->offset = offset;
	site->size = size;
	site->id = code->sites.count;
	*array_add(&code->sites) = site;
	return site;
}

size_t function_stem_length(const char *name)
{
	return strcspn(name, ".");
}
