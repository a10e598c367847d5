/*
 * Finds tables by their contents, as BTF does not describe variables: a structure may lie wherever
 * each of its function pointers is NULL or leads to a function of the right type.
 */
#include "kernel/ops_tables.h"

#define LARGEST_TABLE 4096

/* A word of data that holds a function's address. */
struct pointer {
	uint64_t address;
	struct symbol *function;
};

struct pointers {
	ARRAY(struct pointer);
};

struct ops_tables {
	struct kernel *kernel;
	struct map blocks; /* that could be read, by number */
	struct map by_signature; /* of struct pointers */
};

static struct symbol *function_at(const struct kernel *kernel, uint64_t address)
{
	struct symbol *symbol =
		(int64_t)address < 0 ? kallsyms_around(&kernel->kallsyms, address) : NULL;

	return symbol && symbol->address == address ? symbol : NULL;
}

/* 0 if BTF does not describe it. */
static uint64_t signature_of(struct kernel *kernel, const struct symbol *function)
{
	const struct btf *btf = kernel_btf_of(&kernel->types, &kernel->kallsyms, function);

	return function->btf_id ? btf_signature(btf, function->btf_id) : 0;
}

static void read_block(struct ops_tables *self, uint64_t address)
{
	uint64_t words[DATA_BLOCK_SIZE / sizeof(uint64_t)];

	if (ops_tables_holds(self, address) ||
	    probes_read(&self->kernel->probes, address, words, sizeof(words)))
		return;
	map_put(&self->blocks, address / DATA_BLOCK_SIZE, self);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		struct symbol *function = function_at(self->kernel, words[i]);
		uint64_t signature = function ? signature_of(self->kernel, function) : 0;

		if (!signature)
			continue;

		struct pointers *alike =
			map_get(&self->by_signature, signature) ?: NEW(struct pointers);

		*array_add(alike) = (struct pointer){ address + i * sizeof(words[0]), function };
		map_put(&self->by_signature, signature, alike);
	}
}

struct ops_tables *ops_tables_create(struct kernel *kernel)
{
	struct ops_tables *self = NEW_WITH(struct ops_tables, kernel);

	array_each(block, &kernel->kallsyms.data_blocks)
		read_block(self, *block);
	/* With no variables in kallsyms, we know only that the constants lie between these. */
	for (uint64_t block = roundup(kernel_address_of(kernel, "_etext"), DATA_BLOCK_SIZE);
	     block && !kernel_has(kernel, FEATURE_VARIABLES) &&
	     block < kernel_address_of(kernel, "_sinittext");
	     block += DATA_BLOCK_SIZE)
		read_block(self, block);
	return self;
}

static void destroy_pointers(void *pointers)
{
	free(((struct pointers *)pointers)->at);
	free(pointers);
}

void ops_tables_destroy(struct ops_tables *self)
{
	map_deinit(&self->blocks, NULL);
	map_deinit(&self->by_signature, destroy_pointers);
	free(self);
}

bool ops_tables_holds(const struct ops_tables *self, uint64_t address)
{
	return map_get(&self->blocks, address / DATA_BLOCK_SIZE);
}

/* Counts the words that have a signature and are set. Returns 0 if any is of the wrong type. */
static uint32_t count_methods(const struct ops_tables *self, uint64_t address,
			      const uint64_t *signatures, size_t size)
{
	uint64_t words[LARGEST_TABLE / sizeof(uint64_t)];
	uint32_t count = 0;

	if (!ops_tables_holds(self, address) ||
	    probes_read(&self->kernel->probes, address, words, size))
		return 0;
	for (size_t i = 0; i < size / sizeof(words[0]); i++) {
		if (!signatures[i] || !words[i])
			continue;

		const struct symbol *function = function_at(self->kernel, words[i]);

		if (!function ||
		    (signature_of(self->kernel, function) ?: signatures[i]) != signatures[i])
			return 0;
		count++;
	}
	return count;
}

/*
 * Most tables are those of some file in debugfs, with a method or two. The ones that do a kernel's
 * daily work have many, so a table counts as the cube of that number.
 */
void ops_tables_find(struct ops_tables *self, const struct btf *btf, struct btf_place member,
		     struct indirect_targets *targets)
{
	const struct pointers *alike =
		map_get(&self->by_signature, btf_signature(btf, member.type));
	uint64_t signatures[LARGEST_TABLE / sizeof(uint64_t)];
	size_t size = 0, first = targets->count;
	double most = 0;

	if (!alike || member.offset >= LARGEST_TABLE)
		return;
	for (uint32_t at = 0; at < MIN(member.structure_size, LARGEST_TABLE);
	     at += sizeof(signatures[0])) {
		signatures[at / 8] =
			btf_signature(btf, btf_member_at(btf, member.structure, (int32_t)at).type);
		size = signatures[at / 8] ? at + sizeof(signatures[0]) : size;
	}
	array_each(pointer, alike) {
		double methods =
			count_methods(self, pointer->address - member.offset, signatures, size);
		size_t at = first;

		while (methods && at < targets->count &&
		       targets->at[at].symbol != pointer->function)
			at++;
		if (!methods)
			continue;
		if (at == targets->count)
			*array_add(targets) = (struct indirect_target){ pointer->function };
		targets->at[at].likelihood =
			MAX(targets->at[at].likelihood, methods * methods * methods);
		most = MAX(most, targets->at[at].likelihood);
	}
	for (size_t at = first; at < targets->count; at++)
		targets->at[at].likelihood /= most;
}
