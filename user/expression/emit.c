/* Turns a checked expression into programs. */
#include "expression/emit.h"

#define NOT_READ_BY_KERNEL 2 /* as `at_exit`, it is true of neither end of a call */

static bool uses_duration(const struct operand *operand)
{
	return operand && ((operand->op.code == DO_INPUT && operand->op.number == INPUT_DURATION) ||
			   uses_duration(operand->left) || uses_duration(operand->right));
}

int term_table_add(struct term_table *self, struct checker *checker, const struct syntax *node,
		   const struct operand *operand)
{
	for (uint32_t i = 0; i < self->count; i++) {
		if (self->terms[i].type.kind == operand->type.kind &&
		    strcmp(self->terms[i].key, node->key) == 0)
			return (int)i;
	}
	if (self->count == MAX_TERMS)
		refuse(checker, node, "the expressions can take at most %d values from one call",
		       MAX_TERMS);
	if (operand->fetched && uses_duration(operand))
		refuse(checker, node, "a duration cannot say where to read");
	if (checker->fault.message)
		return -1;
	if (self->kernel) {
		self->kernel->checker = checker;
		self->kernel->programs->terms[self->count] =
			operand->fetched ? emit_value(self->kernel, operand) :
					   (struct value_program){ .at_exit = NOT_READ_BY_KERNEL };
		self->kernel->programs->term_count = self->count + 1;
	}
	self->terms[self->count] =
		(struct term){ node->key, NULL, operand->type, operand->needs_exit };
	self->terms[self->count].type.notation = NOTATION_PLAIN;
	return (int)self->count++;
}

static void add_input(struct op_list *ops, uint32_t input)
{
	*array_add(ops) = (struct machine_op){ DO_INPUT, .number = input };
}

/* What a part has from the entry is worked out there, as it may be gone or changed by the exit. */
static void add_saved(struct emitter *self, struct op_list *ops, const struct operand *operand)
{
	uint32_t start = emit_program(self, operand, false), *saves = self->programs->saves, i = 0;

	while (i < MAX_SAVED && saves[i] && saves[i] != start)
		i++;
	if (i == MAX_SAVED)
		refuse(self->checker, self->checker->expression->root,
		       "at most %d values from a call's entry can be joined with ret or duration; "
		       "put the others before a &&",
		       MAX_SAVED);
	else
		saves[i] = start;
	*array_add(ops) = (struct machine_op){ DO_INPUT, IS_SAVED, .number = INPUT_SAVED + i };
}

/* `depth` counts the values that lie on the stack already. */
static void add_ops(struct emitter *self, struct op_list *ops, const struct operand *operand,
		    bool at_exit, uint32_t depth)
{
	struct machine_op op = operand->op;

	if (depth == MACHINE_STACK)
		refuse(self->checker, self->checker->expression->root,
		       "it has more than %d operands waiting at once; use fewer parentheses",
		       MACHINE_STACK);
	if (at_exit && !operand->needs_exit && !operand_is_constant(operand))
		return add_saved(self, ops, operand);
	if (self->fetched && operand->fetched)
		return add_input(ops, INPUT_TERM + term_table_add(self->fetched, self->checker,
								  operand->fetched, operand));
	if (operand->left)
		add_ops(self, ops, operand->left, at_exit, depth);

	size_t skip = ops->count;

	if (op.code == DO_SKIP)
		*array_add(ops) = op;
	if (operand->right)
		add_ops(self, ops, operand->right, at_exit, depth + (op.code != DO_SKIP));
	if (op.code == DO_SKIP)
		ops->at[skip].number = ops->count - skip - 1;
	else if (op.code != DO_OFFSET || op.number)
		*array_add(ops) = op;
}

uint32_t emit_program(struct emitter *self, const struct operand *operand, bool at_exit)
{
	autofree struct op_list ops = {};

	add_ops(self, &ops, operand, at_exit, 0);
	*array_add(&ops) = (struct machine_op){ DO_END };
	self->programs->needs_entry |=
		at_exit && (self->programs->saves[0] || uses_duration(operand));
	return self->checker->fault.message ? 0 : program_store_add(self->checker->store, &ops);
}

struct value_program emit_value(struct emitter *self, const struct operand *operand)
{
	return (struct value_program){
		emit_program(self, operand, operand->needs_exit),
		operand->size,
		operand->type.kind == TYPE_STRING ? SHAPE_STRING :
		operand->type.kind == TYPE_IPV6	  ? SHAPE_BYTES :
						    SHAPE_NUMBER,
		operand->needs_exit,
	};
}
