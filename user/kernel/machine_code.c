/* Reads and decodes the code of the running kernel. */
#include "kernel/machine_code.h"

void machine_code_deinit(struct machine_code *self)
{
	free(self->bytes);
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
		if (probes_read(&self->kernel->probes, symbol->address, self->bytes,
				symbol->size)) {
			free(self->bytes);
			self->bytes = NULL;
		}
	}
	if (!self->bytes || offset >= symbol->size ||
	    !arch_decode(self->kernel->disassembler, self->bytes + offset, symbol->size - offset,
			 address, instruction))
		return false;
	if (symbol->traceable && IS_HOOK_OFFSET(offset))
		*instruction = (struct instruction){ .size = instruction->size };
	return true;
}

bool is_continuation(const struct symbol *symbol)
{
	return strstr(symbol->name, ".cold") || strncmp(symbol->name, "__SCT__", 7) == 0;
}

struct symbol *branch_target(const struct kernel *kernel, const struct instruction *branch)
{
	struct symbol *symbol = kallsyms_around(&kernel->kallsyms, branch->target);

	return symbol && !strstr(symbol->name, INDIRECT_THUNK_PREFIX) ? symbol : NULL;
}
