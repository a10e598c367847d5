/* Turns the user's globs into the set of functions to trace, or says why one cannot be. */
#include "capture/selection.h"

#include <string.h>

#include "base/log.h"
#include "capture/deny.h"

#define HOSTS_SHOWN 3

static const char *fentry_obstacle(const struct kernel *kernel, const struct symbol *symbol,
				   const struct reach *reach)
{
	if (never_returns(symbol->name))
		return "it never returns";
	if (reach->btf_id)
		return btf_fentry_obstacle(reach->btf, reach->btf_id);
	if (strchr(symbol->name, '.'))
		return "it is a clone that the compiler made";
	if (kallsyms_find(&kernel->kallsyms, symbol->name)->namesake)
		return "several functions have this name";
	return "BTF does not describe it";
}

struct reach function_reach(struct kernel *kernel, enum attach_choice attach, struct symbol *symbol)
{
	const struct symbol *end = kernel->kallsyms.symbols.at + kernel->kallsyms.symbols.count;
	const struct symbol *first = kallsyms_first_alias(&kernel->kallsyms, symbol);
	struct reach reach = { .btf = kernel_btf_of(&kernel->types, &kernel->kallsyms, symbol) };

	reach.btf_id = symbol->btf_id;
	for (const struct symbol *alias = first; alias < end && alias->address == first->address;
	     alias++) {
		reach.btf_id = reach.btf_id ? reach.btf_id : alias->btf_id;
		if (first->traceable && !reach.obstacle)
			reach.obstacle = deny_reason(alias->name);
	}
	reach.denied = reach.obstacle;
	reach.fentry_obstacle = fentry_obstacle(kernel, symbol, &reach);
	if (!first->traceable)
		reach.obstacle = "the kernel was built without a tracing hook in it";
	else if (!reach.obstacle && (!kernel->has_kprobe_sessions || attach == ATTACH_FENTRY ||
				     attach == ATTACH_FENTRY_MULTI_ONLY))
		reach.obstacle = reach.fentry_obstacle;
	return reach;
}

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

/* "a, b, c and 4 more" */
static char *join_names(const struct strings *names, size_t total)
{
	char *text = must_strdup(names->at[0]);

	for (size_t i = 1; i <= names->count && i < total; i++) {
		autofree char *start = text;

		text = i == names->count ?
			       must_format("%s and %zu more", start, total - i) :
			       must_format("%s%s%s", start, i + 1 == total ? " and " : ", ",
					   names->at[i]);
	}
	return text;
}

static int explain_no_match(const struct selection *selection, const struct pattern *pattern,
			    char option, struct dwarf *dwarf)
{
	struct host_list hosts = {};

	if (dwarf && pattern_is_literal(pattern) && !pattern->module)
		dwarf_find_inlined(dwarf, pattern->glob, add_host, &hosts);
	if (!hosts.seen.count)
		return pattern_explain_miss(pattern, &selection->kernel->kallsyms, dwarf);

	autofree char *names = join_names(&hosts.shown, hosts.seen.count);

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
		advice = selection->kernel->has_kprobe_sessions ?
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

static int apply(struct selection *selection, const struct pattern *pattern, enum role role,
		 char option, struct dwarf *dwarf, struct left_out *left_out)
{
	struct symbol_list found = {};
	const struct symbol *refused = NULL;
	struct reach refusal = {};
	bool named = pattern_is_literal(pattern) && !pattern->from_file, any = role == ROLE_NEVER;
	bool everything = strcmp(pattern->glob, "*") == 0 && !pattern->module;

	pattern_find(pattern, &selection->kernel->kallsyms, &found);
	array_each(symbol, &found) {
		uint8_t *roles = selection_roles(selection, *symbol);
		struct reach reach =
			role == ROLE_NEVER ?
				(struct reach){} :
				function_reach(selection->kernel, selection->attach, *symbol);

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
	free(found.at);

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
		     bool implied_all, struct dwarf *dwarf, struct left_out *left_out)
{
	const struct pattern all = { .glob = "*" };
	const struct {
		const struct patterns *patterns;
		enum role role;
		char option;
	} lists[] = {
		{ &filters->never, ROLE_NEVER, 'N' },
		{ &filters->roots, ROLE_ROOT, 'G' },
		{ &filters->hidden, ROLE_HIDDEN, 'g' },
		{ &filters->traced, ROLE_TRACED, 'T' },
	};
	int error = 0;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		array_each(pattern, lists[i].patterns) {
			error = error ?:
					apply(selection, pattern, lists[i].role, lists[i].option,
					      dwarf, left_out);
		}
	}
	if (!error && !filters->traced.count && implied_all)
		error = apply(selection, &all, ROLE_TRACED, 'T', dwarf, left_out);
	if (!error && !count_role(selection, selection->rooted ? ROLE_ROOT : ROLE_TRACED))
		return fail(EINVAL,
			    "nothing is left to trace: %s names only functions that are missing "
			    "here, or that -N or -g take out",
			    selection->rooted ? "-G" : "-T");
	return error;
}

int selection_init(struct selection *selection, struct kernel *kernel,
		   const struct function_filters *filters, enum attach_choice attach,
		   bool implied_all, struct dwarf *dwarf)
{
	struct left_out left_out = {};

	*selection = (struct selection){
		.kernel = kernel,
		.attach = attach,
		.roles = must_alloc(kernel->kallsyms.symbols.count, sizeof(uint8_t)),
		.rooted = filters->roots.count,
	};

	int error = apply_all(selection, filters, implied_all, dwarf, &left_out);

	if (!error && left_out.count) {
		autofree char *names = join_names(&left_out.shown, left_out.count);

		notice("cannot trace %s; 'bpfgraph list NAME' says why", names);
	}
	strings_deinit(&left_out.shown);
	if (error)
		selection_deinit(selection);
	return error;
}

void selection_deinit(struct selection *selection)
{
	free(selection->roles);
	selection->roles = NULL;
}
