/* bpfgraph list. */

#include "cmd/commands.h"
#include "expression/listing.h"
#include "kernel/syscalls.h"

#define NAME_WIDTH 32
#define HOSTS_SHOWN 8

struct function_set {
	ARRAY(const struct function *) members;
	struct map known;
};

struct listing {
	struct kernel *kernel;
	struct writer *writer;
	struct btf_declarer declarer;
	struct code code;
	enum attach_choice attach;
	const struct pattern *pattern; /* being listed */
	size_t lines;
	bool verbose;
	struct syscalls syscalls;
	struct type_finder finder;
	ARRAY(struct function_set) hosts; /* of each inlined function, by its id */
};

static void begin_line(struct listing *listing, const struct function *function)
{
	writer_format(listing->writer, "%-*s  ", NAME_WIDTH, function->symbol);
	listing->lines++;
}

static void list_names(struct listing *listing, const struct symbol *symbol,
		       const struct reach *reach)
{
	struct prototype *prototype =
		reach->btf_id ? kernel_btf_prototype(&listing->kernel->types, reach->btf,
						     reach->btf_id, &listing->code) :
				NULL;

	if (prototype)
		prototype->syscall = syscalls_prototype(&listing->syscalls, listing->kernel,
							symbol->name, &listing->code);
	listing_print_names(&listing->declarer, prototype);
}

static void list_symbol(struct listing *listing, struct symbol *symbol, bool hookless_too)
{
	struct writer *writer = listing->writer;

	if (!hookless_too && !kallsyms_first_alias(&listing->kernel->kallsyms, symbol)->traceable)
		return;

	struct reach reach = function_reach(listing->kernel, listing->attach, symbol);

	begin_line(listing, code_function(&listing->code, symbol->name, strlen(symbol->name),
					  symbol->module));
	if (reach.obstacle) {
		writer_format(writer, "%s: %s\n", reach.denied ? "denied" : "cannot be traced",
			      reach.obstacle);
		return;
	}

	if (reach.btf_id)
		btf_declare(&listing->declarer, reach.btf, reach.btf_id);
	else
		writer_puts(writer, "no prototype");
	if (reach.fentry_obstacle)
		writer_format(writer, "; by kprobe.multi only, as %s", reach.fentry_obstacle);
	writer_puts(writer, "\n");
	if (listing->verbose)
		list_names(listing, symbol, &reach);
}

static void note_inlined(void *context, const char *name, const char *host_name)
{
	struct listing *listing = context;
	const struct function *function = code_function(&listing->code, name, strlen(name), NULL);
	struct function *host = code_function(&listing->code, host_name, strlen(host_name), NULL);
	struct function_set *hosts = array_item(&listing->hosts, function->id);

	progress("searching the DWARF for inline functions");
	if (!pattern_covers(listing->pattern, name, NULL))
		return;
	if (!map_get(&hosts->known, host->id))
		*array_add(&hosts->members) = host;
	map_put(&hosts->known, host->id, host);
}

static void list_inlined(struct listing *listing, struct dwarf *dwarf, const char *glob)
{
	dwarf_find_inlined(dwarf, glob, note_inlined, listing);
	progress_end();
	for (size_t id = 0; id < listing->hosts.count; id++) {
		struct function_set *hosts = &listing->hosts.at[id];
		const struct function *function = listing->code.functions.at[id];
		size_t count = hosts->members.count;

		if (!count)
			continue;
		begin_line(listing, function);
		writer_puts(listing->writer,
			    kallsyms_find(&listing->kernel->kallsyms, function->name) ?
				    "also inlined, where no probe sees it, into " :
				    "cannot be traced: inlined into ");
		for (size_t i = 0; i < count && i < HOSTS_SHOWN; i++)
			writer_format(listing->writer, "%s%s", i ? ", " : "",
				      hosts->members.at[i]->label);
		if (count > HOSTS_SHOWN)
			writer_format(listing->writer, " and %zu more", count - HOSTS_SHOWN);
		writer_puts(listing->writer, "\n");
		array_release(&hosts->members);
		map_deinit(&hosts->known, NULL);
	}
}

static int list_pattern(struct listing *listing, const struct pattern *pattern, struct dwarf *dwarf)
{
	bool everything = strcmp(pattern->glob, "*") == 0;
	autofree struct symbol_list found = {};
	size_t before = listing->lines;

	listing->pattern = pattern;
	pattern_find(pattern, &listing->kernel->kallsyms, &found);
	array_each(symbol, &found)
		list_symbol(listing, *symbol, !everything);
	if (dwarf && !everything && !pattern->module) {
		writer_flush(listing->writer);
		if (!listing->writer->error)
			list_inlined(listing, dwarf, pattern->glob);
	}
	return listing->lines > before ?
		       0 :
		       pattern_explain_miss(pattern, &listing->kernel->kallsyms, dwarf);
}

static int run_list(const struct command_line *line)
{
	struct listing listing = { .attach = line->request.live.plan.attach,
				   .verbose = line->verbose };
	cleanup(strings_deinit) struct strings types = {};
	struct patterns patterns = {};
	struct debug_info debug_info = {};
	const char *first = line->list_functions ?: "";
	int error = *first || !line->operands ? patterns_add(&patterns, *first ? first : "*") : 0;

	for (char **glob = line->operands; glob && *glob && !error; glob++) {
		/* Without quotes, "struct file" is two operands. */
		if (listing_names_type(*glob) && !strchr(*glob, ' ') && glob[1]) {
			*array_add(&types) = must_format("%s %s", glob[0], glob[1]);
			glob++;
		} else if (listing_names_type(*glob)) {
			strings_add(&types, *glob);
		} else {
			error = patterns_add(&patterns, *glob);
		}
	}
	error = error ?: kernel_create(&listing.kernel);
	error = error ?:
			debug_info_init(&debug_info, &line->request.view.debug, &listing.code,
					listing.kernel->build_id, listing.kernel->system.release);
	error = error ?: writer_create(&listing.writer, line->request.files.output, 0666);
	error = error ?: patterns_check_exceptions(&patterns, &listing.kernel->kallsyms, false);
	listing.declarer.writer = listing.writer;
	listing.finder.types = listing.kernel ? &listing.kernel->types : NULL;
	array_each(type, &types) {
		if (listing.writer)
			error = listing_print_type(&listing.declarer, &listing.finder, &listing.code, *type) ?:
					error;
	}
	array_each(pattern, &patterns) {
		if (listing.writer)
			error = list_pattern(&listing, pattern, debug_info.kernel) ?: error;
	}
	error = writer_destroy(listing.writer) ?: error;
	btf_declarer_deinit(&listing.declarer);
	type_finder_deinit(&listing.finder);
	syscalls_deinit(&listing.syscalls);
	debug_info_deinit(&debug_info);
	kernel_destroy(listing.kernel);
	patterns_deinit(&patterns);
	free(listing.hosts.at);
	code_deinit(&listing.code);
	return error ? STATUS_FAILURE : 0;
}

const struct subcommand list_command = {
	.name = "list",
	.usage = "list [OPTION]... [GLOB | 'struct NAME']...",
	.summary = "Show what can be traced and, with -v, what an expression can name there",
	.groups = OPTIONS_DWARF | OPTIONS_ATTACH,
	.run = run_list,
};
