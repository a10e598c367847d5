/* Turns the user's globs into the set of functions to trace, or says why one cannot be. */
#include "plan/selection.h"

#define HOSTS_SHOWN 3

uint8_t *selection_roles(const struct selection *selection, struct symbol *symbol)
{
	const struct kallsyms *kallsyms = &selection->kernel->kallsyms;
	const struct symbol *symbols = kallsyms->symbols.at;

	/* A function keeps the name under which it was first chosen. */
	for (size_t i = kallsyms_first_alias(kallsyms, symbol) - symbols;
	     i < kallsyms->symbols.count && symbols[i].address == symbol->address; i++) {
		if (selection->roles[i])
			return &selection->roles[i];
	}
	return &selection->roles[symbol - symbols];
}

struct host_list {
	struct strings shown;
	struct map seen;
};

static void add_host(void *context, const char *name, const char *host)
{
	struct host_list *hosts = context;

	if (!map_get(&hosts->seen, (uintptr_t)host) && hosts->shown.count < HOSTS_SHOWN)
		strings_add(&hosts->shown, host);
	map_put(&hosts->seen, (uintptr_t)host, hosts);
}

static int explain_no_match(const struct selection *selection, const struct pattern *pattern,
			    char option, struct dwarf *dwarf)
{
	struct host_list hosts = {};

	if (dwarf && pattern_is_literal(pattern) && !pattern->module)
		dwarf_find_inlined(dwarf, pattern->glob, add_host, &hosts);
	if (!hosts.seen.count)
		return pattern_explain_miss(pattern, &selection->kernel->kallsyms, dwarf);

	autofree char *names = strings_join(&hosts.shown, HOSTS_SHOWN, hosts.seen.count, " and ");

	notice("cannot trace '%s': it is inlined into %s in this kernel; try -%c %s", pattern->glob,
	       names, option, hosts.shown.at[0]);
	strings_deinit(&hosts.shown);
	map_deinit(&hosts.seen, NULL);
	return -ENOENT;
}

static int explain_obstacle(const struct selection *selection, const struct pattern *pattern,
			    const struct symbol *symbol, const struct reach *reach)
{
	const char *advice = "trace its callers instead";

	if (reach->obstacle == reach->fentry_obstacle)
		advice = kernel_offers(selection->kernel, LINK_KPROBE) ?
				 "only a kprobe reaches it, so leave out --attach" :
				 "only kprobe.multi reaches it, which this kernel lacks; trace its "
				 "callers instead";
	if (pattern_is_literal(pattern))
		return fail(EINVAL, "cannot trace '%s': %s%s; %s", symbol->name,
			    reach->denied ? "it is on the deny list, because " : "",
			    reach->obstacle, advice);
	return fail(EINVAL,
		    "nothing that matches '%s' can be traced; for %s, %s%s; 'bpfgraph list' "
		    "shows the rest",
		    pattern->glob, symbol->name, reach->denied ? "which is on the deny list, " : "",
		    reach->obstacle);
}

/* What globs and lists matched, or named, in vain. */
struct left_out {
	struct strings shown;
	size_t count;
};

static void leave_out(struct left_out *left_out, const char *name)
{
	if (left_out->count++ < HOSTS_SHOWN)
		strings_add(&left_out->shown, name);
}

#define FILTER_LISTS 4

struct filter_list {
	const struct patterns *patterns;
	enum role role;
	char option;
};

static struct filter_list filter_list(const struct function_filters *filters, size_t index)
{
	return (const struct filter_list[FILTER_LISTS]){
		{ &filters->never, ROLE_NEVER, 'N' },
		{ &filters->roots, ROLE_ROOT, 'G' },
		{ &filters->hidden, ROLE_HIDDEN, 'g' },
		{ &filters->traced, ROLE_TRACED, 'T' },
	}[index];
}

static int apply(struct selection *selection, const struct pattern *pattern, enum role role,
		 char option, struct dwarf *dwarf, struct left_out *left_out)
{
	autofree struct symbol_list found = {};
	const struct symbol *refused = NULL;
	struct reach refusal = {};
	bool named = pattern_is_literal(pattern) && !pattern->from_file, any = role == ROLE_NEVER;
	bool everything = strcmp(pattern->glob, "*") == 0 && !pattern->module;

	pattern_find(pattern, &selection->kernel->kallsyms, &found);
	array_each(symbol, &found) {
		uint8_t *roles = selection_roles(selection, *symbol);
		struct reach reach = {};

		if (role != ROLE_NEVER)
			reach = (pattern_is_literal(pattern) ? function_reach : likely_reach)(
				selection->kernel, selection->attach, *symbol);

		if (!reach.obstacle) {
			*roles |= role | (named ? ROLE_NAMED : 0);
			any = true;
			continue;
		}
		if (!refused || ((*symbol)->traceable && !refused->traceable)) {
			refused = *symbol;
			refusal = reach;
		}
		/* tracefs would not have matched the others either. */
		if (!everything && !(*roles & ROLE_NEVER) &&
		    ((*symbol)->traceable || pattern->from_file))
			leave_out(left_out, (*symbol)->name);
	}

	/* A list may come from another kernel, so what it misses here is no error. */
	if (pattern->from_file && !found.count && role != ROLE_NEVER)
		leave_out(left_out, pattern->glob);
	if (pattern->from_file || (any && found.count))
		return 0;
	return refused ? explain_obstacle(selection, pattern, refused, &refusal) :
			 explain_no_match(selection, pattern, option, dwarf);
}

static size_t count_role(const struct selection *selection, enum role role)
{
	size_t count = 0;

	for (size_t i = 0; i < selection->kernel->kallsyms.symbols.count; i++)
		count += (selection->roles[i] & (role | ROLE_NEVER | ROLE_HIDDEN)) == role;
	return count;
}

static int apply_all(struct selection *selection, const struct function_filters *filters,
		     bool later, struct dwarf *dwarf, struct left_out *left_out)
{
	const struct kallsyms *kallsyms = &selection->kernel->kallsyms;
	const struct pattern all = { .glob = "*" };
	int error = 0;
	enum role starting_role = selection->rooted ? ROLE_ROOT : ROLE_TRACED;
	bool awaits_start = false;

	for (size_t i = 0; i < FILTER_LISTS; i++) {
		struct filter_list list = filter_list(filters, i);

		error = error ?: patterns_check_exceptions(list.patterns, kallsyms, later);
		array_each(pattern, list.patterns) {
			bool adds = later && list.role != ROLE_NEVER;

			selection->open_ended |= adds && (!pattern_is_literal(pattern) ||
							  pattern->module || pattern->from_file);
			if (!later || !pattern_awaits_module(pattern, kallsyms)) {
				error = error ?:
						apply(selection, pattern, list.role, list.option,
						      dwarf, left_out);
			} else if (adds) {
				strings_add_once(&selection->awaited, pattern->module);
				awaits_start |= list.role == starting_role;
			}
		}
	}
	if (!error && selection->takes_all)
		error = apply(selection, &all, ROLE_TRACED, 'T', dwarf, left_out);
	if (!error && !awaits_start && !count_role(selection, starting_role))
		return fail(EINVAL,
			    "nothing is left to trace: %s names only functions that are missing "
			    "here, or that -N or -g take out",
			    selection->rooted ? "-G" : "-T");
	return error;
}

int selection_init(struct selection *selection, struct kernel *kernel,
		   const struct function_filters *filters, enum attach_choice attach,
		   unsigned int flags, struct dwarf *dwarf)
{
	struct left_out left_out = {};

	*selection = (struct selection){
		.kernel = kernel,
		.attach = attach,
		.roles = must_alloc(kernel->kallsyms.symbols.capacity, sizeof(uint8_t)),
		.rooted = filters->roots.count,
		.hiding = filters->hidden.count,
		.takes_all = flags & SELECT_ALL_IF_NO_GLOB && !filters->traced.count,
	};
	selection->open_ended = selection->takes_all && flags & SELECT_LATER_MODULES;

	int error = apply_all(selection, filters, flags & SELECT_LATER_MODULES, dwarf, &left_out);

	if (!error && left_out.count) {
		autofree char *names =
			strings_join(&left_out.shown, HOSTS_SHOWN, left_out.count, " and ");

		notice("cannot trace %s; 'bpfgraph list NAME' says why", names);
	}
	strings_deinit(&left_out.shown);
	return error;
}

void selection_extend(struct selection *selection, const struct function_filters *filters,
		      size_t first)
{
	const struct kallsyms *kallsyms = &selection->kernel->kallsyms;

	for (size_t i = 0; i < FILTER_LISTS; i++) {
		struct filter_list list = filter_list(filters, i);
		autofree struct symbol_list found = {};

		array_each(pattern, list.patterns)
			pattern_find(pattern, kallsyms, &found);
		if (list.role == ROLE_TRACED && selection->takes_all)
			pattern_find(&(struct pattern){ .glob = "*" }, kallsyms, &found);
		array_each(symbol, &found) {
			if (*symbol >= kallsyms->symbols.at + first)
				*selection_roles(selection, *symbol) |= list.role;
		}
	}
}

void selection_deinit(struct selection *selection)
{
	strings_deinit(&selection->awaited);
	free(selection->roles);
	selection->roles = NULL;
}
