/*
 * Follows a function's code with the types of its parameters, to see which members of which
 * structures it loads function pointers from. ops_tables.h knows what those members hold.
 *
 * Where the code begins from a variable, as in a static call or a list of LSM hooks, we follow the
 * values that are there now.
 */
#include "kernel/indirect_calls.h"

#include "kernel/machine_code.h"

#define REGISTERS 32
#define STACK_SLOTS 32

/* What a register or a word of the stack holds. All zeroes is nothing known. */
struct content {
	uint32_t structure; /* the BTF id of what it points into, */
	int32_t offset; /* and how far */
	uint64_t value;
};

struct path {
	uint64_t address;
	struct content places[REGISTERS + STACK_SLOTS];
};

struct indirect_calls {
	struct kernel *kernel;
	struct ops_tables *tables;
	struct machine_code code;

	/* Of the function being read. */
	const struct symbol *function;
	const struct btf *btf;
	struct indirect_targets *targets;
	ARRAY(struct path) waiting;
	struct map visited; /* by address */
	struct map members; /* those that it is known to load, by structure and offset */
};

struct indirect_calls *indirect_calls_create(struct kernel *kernel)
{
	return NEW_WITH(struct indirect_calls, kernel, ops_tables_create(kernel),
			{ &kernel->probes });
}

void indirect_calls_destroy(struct indirect_calls *self)
{
	ops_tables_destroy(self->tables);
	machine_code_deinit(&self->code);
	free(self->waiting.at);
	free(self);
}

static bool is_new(struct map *seen, uint64_t key)
{
	bool known = map_get(seen, key);

	map_put(seen, key, seen);
	return !known;
}

static struct content pointer_of(const struct btf *btf, uint32_t type)
{
	return (struct content){ btf_pointed_structure(btf, type) };
}

/* Returns whether it is a function that we have not had before. */
static bool take_value(struct indirect_calls *self, uint64_t value)
{
	struct symbol *symbol = kallsyms_around(&self->kernel->kallsyms, value);

	if (!symbol || symbol->address != value || !is_new(&self->members, value))
		return false;
	*array_add(self->targets) = (struct indirect_target){ symbol, 1 };
	return true;
}

static struct content load(struct indirect_calls *self, struct content from, int32_t offset)
{
	if (from.value) {
		uint64_t value = probes_word(&self->kernel->probes, from.value + offset);

		/* Another round of a loop over a list may find the next one. */
		if (take_value(self, value))
			map_deinit(&self->visited, NULL);
		return (struct content){ .value = ops_tables_holds(self->tables, value) ? value :
											  0 };
	}

	struct btf_place place = btf_member_at(self->btf, from.structure, from.offset + offset);

	if (place.type && is_new(&self->members, (uint64_t)place.structure << 32 | place.offset))
		ops_tables_find(self->tables, self->btf, place, self->targets);
	return pointer_of(self->btf, place.type);
}

/* `set` has one register or none. */
static struct content *in_register(struct path *path, uint32_t set)
{
	return set ? &path->places[__builtin_ctz(set)] : NULL;
}

/* The stack pointer is taken to stand still, as it does between a prologue and an epilogue. */
static struct content *on_stack(struct path *path, uint32_t base, int32_t offset)
{
	bool inside = base == STACK_POINTER && offset >= 0 && offset < 8 * STACK_SLOTS;

	return inside ? &path->places[REGISTERS + offset / 8] : NULL;
}

static struct content transfer(struct indirect_calls *self, struct path *path,
			       const struct instruction *step, int word)
{
	const struct content *base = in_register(path, step->base),
			     *moved = in_register(path, step->moved[word]);
	int32_t offset = step->offset + 8 * word;
	struct content *slot = on_stack(path, step->base, offset),
		       from = base ? *base : (struct content){};

	if (!from.structure && !from.value && ops_tables_holds(self->tables, step->data))
		from.value = step->data - step->offset;
	switch (step->transfer) {
	case TRANSFER_ADDS:
		return (struct content){ from.structure, from.offset + offset,
					 from.value ? from.value + offset : 0 };
	case TRANSFER_LOADS:
		return slot ? *slot : load(self, from, offset);
	case TRANSFER_STORES:
		if (slot && moved)
			*slot = *moved;
		break;
	case TRANSFER_NONE:
		break;
	}
	return (struct content){};
}

static void forget(struct path *path, uint32_t registers)
{
	for (; registers; registers &= registers - 1)
		*in_register(path, registers) = (struct content){};
}

static void execute(struct indirect_calls *self, struct path *path, const struct instruction *step)
{
	struct content results[2] = { transfer(self, path, step, 0) };

	if (step->moved[1])
		results[1] = transfer(self, path, step, 1);
	forget(path, step->writes);
	for (int word = 0; word < 2 && step->transfer != TRANSFER_STORES; word++) {
		if (step->moved[word])
			*in_register(path, step->moved[word]) = results[word];
	}
	if (step->flow != FLOW_CALL)
		return;

	struct symbol *callee = branch_target(&self->kernel->kallsyms, step);

	forget(path, CALLER_SAVED);
	/* The ids of another module's types mean nothing in this one's BTF. */
	if (callee && callee->btf_id &&
	    (!callee->module || callee->module == self->function->module))
		*in_register(path, RESULT_REGISTER) =
			pointer_of(self->btf, btf_result_type(self->btf, callee->btf_id));
}

static void follow(struct indirect_calls *self, struct path path)
{
	struct instruction step;

	while (path.address - self->function->address < self->function->size &&
	       is_new(&self->visited, path.address)) {
		machine_code_at(&self->code, self->function, path.address, &step);
		execute(self, &path, &step);
		path.address += step.size;
		if (step.flow == FLOW_BRANCH) {
			struct path *taken = array_add(&self->waiting);

			*taken = path;
			taken->address = step.target;
		} else if (step.flow == FLOW_JUMP || step.flow == FLOW_END) {
			path.address = step.target;
		}
	}
}

void indirect_calls_find(struct indirect_calls *self, struct symbol *function,
			 struct indirect_targets *targets)
{
	struct kernel *kernel = self->kernel;
	struct path *start = array_add(&self->waiting);
	uint32_t types[REGISTER_ARGS] = {};

	self->function = function;
	self->targets = targets;
	self->btf =
		kernel_btf_of(&kernel->types, &kernel->kallsyms, function) ?: kernel->types.vmlinux;
	*start = (struct path){ function->address };
	if (function->btf_id)
		btf_register_types(self->btf, function->btf_id, types, REGISTER_ARGS);
	for (int i = 0; i < REGISTER_ARGS; i++)
		start->places[i] = pointer_of(self->btf, types[i]);
	while (self->waiting.count)
		follow(self, self->waiting.at[--self->waiting.count]);
	map_deinit(&self->visited, NULL);
	map_deinit(&self->members, NULL);
}
