/*
 * Works out which errors of a traced function may have begun in code that is not traced, by reading
 * its machine code for calls.
 *
 * A callee that the user left out is taken to return any errno. That would be too strict for one
 * that no trace can show, such as strcmp() or a denied function: nearly every function calls one.
 * So we search the code of those for constants that are errnos.
 */
#include "plan/unseen_errors.h"

#include "kernel/machine_code.h"

#define ALL_ERRORS UINT64_MAX
#define MOST_FUNCTIONS 500

struct piece {
	struct symbol *symbol;
	bool traced; /* it belongs to the traced function, whose own errors are no concern */
};

struct search {
	const struct selection *selection;
	bool complete;
	struct machine_code code;
	ARRAY(struct piece) waiting;
	struct map visited;
	uint64_t errors;
};

static bool is_shown(const struct selection *selection, struct symbol *symbol)
{
	uint8_t roles = *selection_roles(selection, symbol);

	return roles_need_probe(roles) && !(roles & ROLE_HIDDEN);
}

static bool could_be_chosen(const struct selection *selection, struct symbol *symbol)
{
	return symbol->traceable &&
	       !likely_reach(selection->kernel, selection->attach, symbol).denied;
}

static bool may_return_error(struct kernel *kernel, const struct symbol *symbol)
{
	const struct btf *btf = kernel_btf_of(&kernel->types, &kernel->kallsyms, symbol);

	return !symbol->btf_id || btf_may_return_error(btf, symbol->btf_id);
}

bool selection_is_complete(const struct selection *selection)
{
	array_each(symbol, &selection->kernel->kallsyms.symbols) {
		if (!is_shown(selection, symbol) && could_be_chosen(selection, symbol) &&
		    may_return_error(selection->kernel, symbol))
			return false;
	}
	return true;
}

static void visit(struct search *search, struct symbol *symbol, bool traced)
{
	if (!map_get(&search->visited, symbol->address))
		*array_add(&search->waiting) = (struct piece){ symbol, traced };
	map_put(&search->visited, symbol->address, symbol);
}

static void follow(struct search *search, const struct piece *from,
		   const struct instruction *branch)
{
	struct kernel *kernel = search->selection->kernel;
	struct symbol *target = branch_target(&kernel->kallsyms, branch);

	if (!target) {
		search->errors |= search->complete ? 0 : ALL_ERRORS;
	} else if (branch->target != target->address || is_continuation(target)) {
		visit(search, target, from->traced);
	} else if (!is_shown(search->selection, target)) {
		if (!may_return_error(kernel, target))
			return;
		if (could_be_chosen(search->selection, target))
			search->errors = ALL_ERRORS;
		visit(search, target, false);
	}
}

static void scan(struct search *search, struct piece piece)
{
	struct instruction instruction;

	for (uint32_t offset = 0; offset < piece.symbol->size; offset += instruction.size) {
		machine_code_at(&search->code, piece.symbol, piece.symbol->address + offset,
				&instruction);
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_END)
			follow(search, &piece, &instruction);
		if (!piece.traced && instruction.constant < 0 && instruction.constant >= -MAX_ERRNO)
			search->errors |= error_bit(-instruction.constant);
	}
	if (!search->code.bytes || piece.symbol->live_patched ||
	    search->visited.count > MOST_FUNCTIONS)
		search->errors = ALL_ERRORS;
}

uint64_t unseen_errors(const struct selection *selection, bool complete, struct symbol *symbol)
{
	struct search search = { selection, complete, { &selection->kernel->probes } };

	visit(&search, kallsyms_first_alias(&selection->kernel->kallsyms, symbol), true);
	while (search.waiting.count && search.errors != ALL_ERRORS)
		scan(&search, search.waiting.at[--search.waiting.count]);
	machine_code_deinit(&search.code);
	map_deinit(&search.visited, NULL);
	free(search.waiting.at);
	return search.errors;
}
