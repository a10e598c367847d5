/*
 * Fuzzes the parser of expressions, and their compiler against the BTF of the kernel that it runs
 * on, which it only reads. Every program must end, and keep within the machine's stack.
 */
#include <assert.h>
#include <bpf/btf.h>

#include "expression/binder.h"

static void check_programs(const struct program_store *store)
{
	int depth = 0;

	array_each(op, &store->ops) {
		depth += op->code == DO_CONSTANT || op->code == DO_INPUT ? 1 :
									   -(op->code >= DO_SKIP);
		assert(op->code != DO_SKIP || op + op->number < store->ops.at + store->ops.count);
		assert(op->code != DO_INPUT || op->number < MACHINE_INPUTS);
		assert(op->code != DO_LOAD || (op->size && op->size <= sizeof(uint64_t)));
		assert(depth >= 0 && depth <= MACHINE_STACK);
		assert(op->code != DO_END || depth == (op != store->ops.at));
		depth = op->code == DO_END ? 0 : depth;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct kernel_btf types;
	static struct code code;
	autofree char *text = must_strndup((const char *)data, size);
	struct expression *expression;
	struct function *function = code_function(&code, "vfs_read", strlen("vfs_read"), NULL);

	if (!types.vmlinux) {
		if (kernel_btf_init(&types))
			abort();
		function->prototype = kernel_btf_prototype(
			&types, types.vmlinux, kernel_btf_function(&types, function->name), &code);
	}
	/* "@FILE:" would read any file that the fuzzer names. */
	if (strchr(text, '@') || expression_create(&expression, "--show", text, true))
		return 0;

	const struct expression_list list = { &expression, 1 };
	const struct expressions asked = { list, list, expression };
	struct binder binder = { &asked, &(struct function_filters){}, &code,
				 .groups_in_kernel = true, .keeps_terms = true };
	struct binding binding;

	binder_use_kernel(&binder, &types);
	binder_bind(&binder, function, true, true, &binding);
	binder_report(&binder, true);
	check_programs(&binder.store);
	binder_deinit(&binder);
	expression_destroy(expression);
	return 0;
}
