/* Reads and decodes the code of the running kernel. */
#include "kernel/machine_code.h"

#define LARGEST_CALL_THUNK 16

void machine_code_deinit(struct machine_code *self)
{
	free(self->bytes);
}

uint64_t past_call_thunk(const struct kallsyms *kallsyms, uint64_t target)
{
	const struct symbol *next = kallsyms_around(kallsyms, target) ?
					    NULL :
					    kallsyms_around(kallsyms, target + LARGEST_CALL_THUNK);

	return next ? next->address : target;
}

bool machine_code_at(struct machine_code *self, const struct symbol *symbol, uint64_t address,
		     struct instruction *instruction)
{
	uint64_t offset = address - symbol->address;

	*instruction = (struct instruction){ .size = 1 };
	if (self->symbol != symbol) {
		free(self->bytes);
		self->symbol = symbol;
		self->bytes = must_alloc(symbol->size, 1);
		if (probes_read(self->probes, symbol->address, self->bytes, symbol->size)) {
			free(self->bytes);
			self->bytes = NULL;
		}
	}
	if (!self->bytes || offset >= symbol->size ||
	    !arch_decode(self->probes->disassembler, self->bytes + offset, symbol->size - offset,
			 address, instruction))
		return false;
	if (symbol->traceable && offset == symbol->hook)
		*instruction = (struct instruction){ .size = instruction->size };
	if (instruction->target - symbol->address >= symbol->size && instruction->target)
		instruction->target = past_call_thunk(self->probes->kallsyms, instruction->target);
	return true;
}

bool is_continuation(const struct symbol *symbol)
{
	return strstr(symbol->name, ".cold") || strncmp(symbol->name, "__SCT__", 7) == 0;
}

struct symbol *branch_target(const struct kallsyms *kallsyms, const struct instruction *branch)
{
	struct symbol *symbol = kallsyms_around(kallsyms, branch->target);

	return symbol && !strstr(symbol->name, INDIRECT_THUNK_PREFIX) ? symbol : NULL;
}
