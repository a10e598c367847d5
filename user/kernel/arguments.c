/*
 * Checks a function's BTF prototype against its code.
 *
 * BTF ties a prototype to a name, not an address. If two functions share a name and one was inlined
 * everywhere, the other may get its prototype, and nothing in BTF or kallsyms shows that. So we
 * follow the code from its entry, and look for a read of an argument register that nothing has
 * written, or of the caller's stack.
 */
#include "kernel/arguments.h"

#include "kernel/machine_code.h"

#define MOST_INSTRUCTIONS 20000
#define UNKNOWN_DEPTH INT32_MIN
#define VISITED 0x100

struct path {
	const struct symbol *symbol;
	uint64_t address;
	uint8_t unwritten; /* argument registers that BTF does not declare */
	/* How far the stack and frame pointers lie below the stack pointer at the entry. */
	int32_t stack, frame;
};

struct search {
	struct kernel *kernel;
	struct machine_code code;
	ARRAY(struct path) waiting;
	struct map visited; /* by address: VISITED, and the registers that were followed */
	uint32_t stack_words; /* that BTF declares */
	bool found;
};

static uint8_t first_registers(uint32_t count)
{
	return (1U << count) - 1;
}

static bool is_new(struct search *search, const struct path *path)
{
	uintptr_t known = (uintptr_t)map_get(&search->visited, path->address);
	uintptr_t now = known | VISITED | path->unwritten;

	map_put(&search->visited, path->address, (void *)now); /* NOLINT(*int-to-ptr) */
	return now != known;
}

/* Returns whether the callee leaves the argument registers undefined, as a C function does. */
static bool pass_to(struct search *search, const struct path *path, struct symbol *callee)
{
	if (!callee)
		return true;

	const struct btf *btf =
		kernel_btf_of(&search->kernel->types, &search->kernel->kallsyms, callee);
	uint8_t passed = path->unwritten;

	/* A function with `...` reads every register. */
	if (callee->btf_id)
		passed &= first_registers(
			btf_argument_layout(btf, callee->btf_id, REGISTER_ARGS).registers);
	if (callee->btf_id || callee->traceable)
		*array_add(&search->waiting) = (struct path){ callee, callee->address, passed,
							      UNKNOWN_DEPTH, UNKNOWN_DEPTH };
	return callee->btf_id || callee->traceable;
}

static void follow_stack(struct search *search, struct path *path,
			 const struct instruction *instruction)
{
	int32_t depth = instruction->base == STACK_POINTER ? path->stack :
			instruction->base == FRAME_POINTER ? path->frame :
							     UNKNOWN_DEPTH;

	if (depth != UNKNOWN_DEPTH && instruction->transfer != TRANSFER_ADDS)
		search->found |= (int64_t)instruction->offset - depth >=
				 RETURN_ADDRESS_SIZE + 8 * (int64_t)search->stack_words;
	if (instruction->writes & FRAME_POINTER)
		path->frame = instruction->sets_frame ? path->stack : UNKNOWN_DEPTH;
	if (instruction->writes & STACK_POINTER)
		path->stack = UNKNOWN_DEPTH;
	else if (path->stack != UNKNOWN_DEPTH)
		path->stack += instruction->stack_growth;
}

static void follow_branch(struct search *search, struct path *path,
			  const struct instruction *branch)
{
	struct symbol *target = branch_target(&search->kernel->kallsyms, branch);
	bool is_call = branch->flow == FLOW_CALL;

	if (target && !is_call && (branch->target != target->address || is_continuation(target)))
		*array_add(&search->waiting) =
			(struct path){ target, branch->target, path->unwritten, path->stack,
				       path->frame };
	else if (pass_to(search, path, target) && is_call)
		path->unwritten = 0;
	else if (is_call)
		path->unwritten &= ~RESULT_REGISTERS;
}

static void follow(struct search *search, struct path path)
{
	struct instruction instruction;

	while (!search->found &&
	       (path.unwritten || path.stack != UNKNOWN_DEPTH || path.frame != UNKNOWN_DEPTH) &&
	       is_new(search, &path) &&
	       machine_code_at(&search->code, path.symbol, path.address, &instruction)) {
		search->found |= instruction.reads & path.unwritten;
		path.unwritten &= ~instruction.writes;
		follow_stack(search, &path, &instruction);
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_END)
			follow_branch(search, &path, &instruction);
		if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_END)
			return;
		path.address += instruction.size;
	}
}

bool takes_more_arguments(struct kernel *kernel, struct symbol *symbol, const struct btf *btf,
			  uint32_t id)
{
	struct argument_layout declared = btf_argument_layout(btf, id, REGISTER_ARGS);
	struct search search = { kernel, { &kernel->probes }, .stack_words = declared.stack_words };
	struct symbol *first = kallsyms_first_alias(&kernel->kallsyms, symbol);

	/* Arguments reach the stack only once the registers are full. */
	*array_add(&search.waiting) = (struct path){
		first, first->address,
		first_registers(REGISTER_ARGS) & ~first_registers(declared.registers),
		declared.registers == REGISTER_ARGS ? 0 : UNKNOWN_DEPTH, UNKNOWN_DEPTH
	};
	while (search.waiting.count && !search.found && search.visited.count < MOST_INSTRUCTIONS)
		follow(&search, search.waiting.at[--search.waiting.count]);
	machine_code_deinit(&search.code);
	map_deinit(&search.visited, NULL);
	free(search.waiting.at);
	return search.found;
}
