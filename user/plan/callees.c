/* Follows direct calls down from the roots, in the running kernel's own code. */
#include "plan/callees.h"

#include "kernel/deny.h"
#include "kernel/machine_code.h"

struct walk {
	const struct selection *selection;
	uint8_t *levels;
	uint8_t level;
	struct symbol_list current, next;
	struct machine_code code;
};

struct symbol *callee_at(const struct kernel *kernel, uint64_t target)
{
	struct symbol *symbol = kallsyms_around(&kernel->kallsyms, target);

	if (!symbol || is_continuation(symbol))
		return symbol;
	return target == symbol->address &&
			       !deny_reason(symbol->name, kernel_has(kernel, HAZARD_RCU_LOOPS)) ?
		       symbol :
		       NULL;
}

static void visit(struct walk *walk, uint64_t target)
{
	const struct kallsyms *kallsyms = &walk->selection->kernel->kallsyms;
	struct symbol *symbol = callee_at(walk->selection->kernel, target);

	if (!symbol || walk->levels[symbol - kallsyms->symbols.at] != NOT_A_CALLEE)
		return;

	bool continues = is_continuation(symbol);

	walk->levels[symbol - kallsyms->symbols.at] = walk->level + !continues;
	if (continues)
		*array_add(&walk->current) = symbol;
	else if (!(*selection_roles(walk->selection, symbol) & ROLE_HIDDEN))
		*array_add(&walk->next) = symbol;
}

static void scan(struct walk *walk, const struct symbol *symbol)
{
	struct instruction instruction;

	for (uint32_t offset = 0; offset < symbol->size; offset += instruction.size) {
		machine_code_at(&walk->code, symbol, symbol->address + offset, &instruction);
		if (instruction.target)
			visit(walk, instruction.target);
	}
}

uint8_t *callees_find(const struct selection *selection, unsigned int levels)
{
	const struct kallsyms *kallsyms = &selection->kernel->kallsyms;
	size_t count = kallsyms->symbols.count;
	struct walk walk = { selection, memset(must_alloc(count, 1), NOT_A_CALLEE, count),
			     .code.probes = &selection->kernel->probes };

	for (size_t i = 0; i < count; i++) {
		if (selection->roles[i] & ROLE_ROOT) {
			struct symbol *root =
				kallsyms_first_alias(kallsyms, &kallsyms->symbols.at[i]);

			walk.levels[root - kallsyms->symbols.at] = 0;
			*array_add(&walk.next) = root;
		}
	}
	for (; walk.level < levels && walk.next.count; walk.level++) {
		free(walk.current.at);
		walk.current = walk.next;
		walk.next = (struct symbol_list){};
		for (size_t i = 0; i < walk.current.count; i++)
			scan(&walk, walk.current.at[i]);
	}
	free(walk.current.at);
	free(walk.next.at);
	machine_code_deinit(&walk.code);
	return walk.levels;
}
