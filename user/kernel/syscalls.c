/* Reads the parameters of system calls from the text that the kernel keeps for its trace events. */
#include "kernel/syscalls.h"

#include "arch/arch.h"
#include "base/text.h"

#define MOST_SYSCALLS 1024
#define TEXT_SIZE 96

static bool read_text(const struct probes *probes, uint64_t pointer_at, char text[TEXT_SIZE])
{
	text[TEXT_SIZE - 1] = '\0';
	return probes_read(probes, probes_word(probes, pointer_at), text, TEXT_SIZE - 1) == 0;
}

/* Nothing says how long the table is, so each entry must have its own number. */
static void read_table(struct syscalls *self, const struct kernel *kernel)
{
	const struct kernel_btf *types = &kernel->types;
	const struct probes *probes = &kernel->probes;
	int name_at = kernel_btf_offset(types, "syscall_metadata", "name");
	int number_at = kernel_btf_offset(types, "syscall_metadata", "syscall_nr");
	uint64_t table = name_at < 0 ? 0 : variables_syscall_table(probes, types);

	self->read = true;
	self->count_at = kernel_btf_offset(types, "syscall_metadata", "nb_args");
	self->types_at = kernel_btf_offset(types, "syscall_metadata", "types");
	self->names_at = kernel_btf_offset(types, "syscall_metadata", "args");
	if (!table || number_at < 0 || self->count_at < 0 || self->types_at < 0 ||
	    self->names_at < 0) {
		notice("this kernel does not describe its system calls, so they show a pt_regs in "
		       "place of their arguments; it needs CONFIG_FTRACE_SYSCALLS");
		return;
	}
	for (uint32_t number = 0; number < MOST_SYSCALLS; number++) {
		uint64_t entry = probes_word(probes, table + number * sizeof(entry));
		char name[TEXT_SIZE];

		if (entry && (uint32_t)probes_word(probes, entry + number_at) == number &&
		    read_text(probes, entry + name_at, name))
			map_put(&self->metadata, text_hash(name, strlen(name)), (void *)entry);
	}
}

void syscalls_deinit(struct syscalls *self)
{
	map_deinit(&self->metadata, NULL);
}

const struct prototype *syscalls_prototype(struct syscalls *self, struct kernel *kernel,
					   const char *function, struct code *code)
{
	if (strncmp(function, SYSCALL_PREFIX, strlen(SYSCALL_PREFIX)) != 0)
		return NULL;

	const struct probes *probes = &kernel->probes;
	autofree char *name = must_format("sys_%s", function + strlen(SYSCALL_PREFIX));

	if (!self->read)
		read_table(self, kernel);

	uint64_t entry = (uintptr_t)map_get(&self->metadata, text_hash(name, strlen(name)));

	if (!entry)
		return NULL;

	uint64_t types = probes_word(probes, entry + self->types_at),
		 names = probes_word(probes, entry + self->names_at);
	struct prototype *prototype =
		code_alloc(code, sizeof(*prototype) + SYSCALL_ARGS * sizeof(struct parameter));

	/* An int, or a newer kernel's bit-field. */
	prototype->count = probes_word(probes, entry + self->count_at) & 7;
	for (uint32_t i = 0; i < prototype->count; i++) {
		char declaration[TEXT_SIZE], parameter[TEXT_SIZE];

		if (i == SYSCALL_ARGS ||
		    !read_text(probes, types + i * sizeof(types), declaration) ||
		    !read_text(probes, names + i * sizeof(names), parameter))
			return NULL;
		prototype->parameters[i].name = code_name(code, parameter);
		kernel_btf_parameter(&kernel->types, declaration, code, &prototype->parameters[i]);
	}
	return prototype;
}
