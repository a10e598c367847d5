/* Finds the functions that a pattern covers in the running kernel, or says why there are none. */
#include "plan/symbol_search.h"

#include "arch/arch.h"
#include "arch/syscall_names.h"
#include "base/log.h"
#include "base/text.h"
#include "kernel/modules.h"
#include "model/code.h"

#define SUGGESTIONS 3

/* kallsyms has a symbol for each name of a function, so one name at a time is enough. */
static void offer(const struct pattern *pattern, struct symbol *symbol, struct symbol_list *found)
{
	if (symbol->is_code && pattern_covers_name(pattern, symbol->name, symbol->module))
		*array_add(found) = symbol;
}

static void offer_named(const struct pattern *pattern, const struct kallsyms *kallsyms,
			const char *name, struct symbol_list *found)
{
	for (struct symbol *symbol = kallsyms_find(kallsyms, name); symbol;
	     symbol = symbol->namesake)
		offer(pattern, symbol, found);
}

/* A list may have tens of thousands of plain names, too many to search every symbol for each. */
static void find_literal(const struct pattern *pattern, const struct kallsyms *kallsyms,
			 struct symbol_list *found)
{
	const char *call;
	const struct symbol_list *clones = kallsyms_clones(kallsyms, pattern->glob);

	if (!strchr(pattern->glob, '.'))
		offer_named(pattern, kallsyms, pattern->glob, found);
	for (size_t i = 0; clones && i < clones->count; i++)
		offer(pattern, clones->at[i], found);
	for (size_t i = 0; (call = syscall_entry_named(pattern->glob, i)); i++) {
		autofree char *entry = must_format(SYSCALL_PREFIX "%s", call);

		offer_named(pattern, kallsyms, entry, found);
	}
}

void pattern_find(const struct pattern *pattern, const struct kallsyms *kallsyms,
		  struct symbol_list *found)
{
	if (pattern_is_literal(pattern)) {
		find_literal(pattern, kallsyms, found);
		return;
	}
	array_each(symbol, &kallsyms->symbols)
		offer(pattern, symbol, found);
}

struct suggestion {
	const char *name;
	unsigned int distance;
};

static void rank(struct suggestion best[SUGGESTIONS], struct suggestion next)
{
	for (int i = 0; i < SUGGESTIONS && next.name; i++) {
		if (best[i].name && strcmp(best[i].name, next.name) == 0)
			return;
		if (!best[i].name || next.distance < best[i].distance) {
			struct suggestion worse = best[i];

			best[i] = next;
			next = worse;
		}
	}
}

/* Up to three traceable names close to the pattern, or NULL. Free it. */
static char *suggest(const struct pattern *pattern, const struct kallsyms *kallsyms)
{
	/* Of a glob, the first plain part is compared with how names begin. */
	const char *start = pattern->glob + strspn(pattern->glob, GLOB_CHARACTERS);
	autofree char *wanted = must_strndup(start, strcspn(start, GLOB_CHARACTERS));
	size_t length = strlen(wanted);
	unsigned int limit = MIN(length / 4 + 1, 3);
	struct suggestion best[SUGGESTIONS] = {};

	array_each(symbol, &kallsyms->symbols) {
		char name[FUNCTION_NAME_MAX + 1];

		if (!symbol->traceable || !length)
			continue;
		snprintf(name, pattern_is_literal(pattern) ? sizeof(name) : length + 1, "%s",
			 symbol->name);

		unsigned int distance = text_distance(wanted, name, limit);

		if (distance <= limit || strstr(symbol->name, wanted))
			rank(best, (struct suggestion){ symbol->name, distance });
	}
	if (best[2].name)
		return must_format("%s, %s or %s", best[0].name, best[1].name, best[2].name);
	if (best[1].name)
		return must_format("%s or %s", best[0].name, best[1].name);
	return best[0].name ? must_strdup(best[0].name) : NULL;
}

static bool has_module(const struct pattern *pattern, const struct kallsyms *kallsyms)
{
	array_each(module, &kallsyms->modules) {
		if (pattern_takes_module(pattern, *module))
			return true;
	}
	return pattern_takes_module(pattern, NULL);
}

bool pattern_awaits_module(const struct pattern *pattern, const struct kallsyms *kallsyms)
{
	return !pattern->from_file && !has_module(pattern, kallsyms) &&
	       !module_is_built_in(pattern->module);
}

int pattern_explain_miss(const struct pattern *pattern, const struct kallsyms *kallsyms,
			 bool inlines_searched)
{
	autofree struct symbol_list found = {};

	pattern_find(&(struct pattern){ pattern->glob, pattern->module }, kallsyms, &found);
	if (found.count)
		return 0;
	if (!has_module(pattern, kallsyms))
		return fail(ENOENT,
			    "the module '%s' is not loaded; load it with modprobe, or if it is "
			    "built into the kernel, name its functions without it",
			    pattern->module);
	if (pattern->module)
		return fail(ENOENT,
			    "no function matches '%s' in the module '%s'; 'bpfgraph list :mod:%s' "
			    "shows what there is",
			    pattern->glob, pattern->module, pattern->module);

	autofree char *near = suggest(pattern, kallsyms);
	const char *hint = pattern_is_literal(pattern) && !inlines_searched ?
				   " (it may be inlined, or in a module that is not loaded)" :
				   "";

	if (near)
		return fail(ENOENT, "no function matches '%s'%s; did you mean %s?", pattern->glob,
			    hint, near);
	return fail(ENOENT,
		    "no function matches '%s'%s; 'bpfgraph list' shows what there is, and -T "
		    "'MODULE:GLOB' waits for a module",
		    pattern->glob, hint);
}

int patterns_check_exceptions(const struct patterns *patterns, const struct kallsyms *kallsyms,
			      bool later)
{
	array_each(exception, patterns_exceptions(patterns)) {
		autofree struct symbol_list found = {};

		if (exception->from_file || (later && pattern_awaits_module(exception, kallsyms)))
			continue;
		pattern_find(exception, kallsyms, &found);
		if (!found.count)
			return pattern_explain_miss(exception, kallsyms, false);
	}
	return 0;
}
