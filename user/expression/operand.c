/* Makes the nodes of a checked expression. */
#include "expression/operand.h"

struct operand *operand_make(struct checker *self, struct machine_op op, struct value_type type,
			     const struct operand *left, const struct operand *right)
{
	if ((op.code > DO_INPUT && !left) || (op.code >= DO_SKIP && !right))
		return NULL;
	return *array_add(&self->operands) = NEW_WITH(
		       struct operand, op, left, right, type, .is_unsigned = !type_is_signed(&type),
		       .needs_entry = (left && left->needs_entry) || (right && right->needs_entry),
		       .needs_exit = (left && left->needs_exit) || (right && right->needs_exit));
}

struct operand *operand_constant(struct checker *self, uint64_t number, bool is_unsigned)
{
	return operand_make(self, (struct machine_op){ DO_CONSTANT, .number = number },
			    is_unsigned ? UNSIGNED_TYPE(8) :
					  SIGNED_TYPE((int64_t)number == (int32_t)number ? 4 : 8),
			    NULL, NULL);
}

struct operand *operand_input(struct checker *self, uint32_t input, struct value_type type,
			      bool at_exit)
{
	struct operand *operand = operand_make(
		self, (struct machine_op){ DO_INPUT, .number = input }, type, NULL, NULL);

	operand->needs_entry = !at_exit;
	operand->needs_exit = at_exit;
	return operand;
}

struct operand *operand_narrow(struct checker *self, const struct operand *whole, uint32_t offset,
			       uint32_t width, struct value_type type, bool is_unsigned)
{
	const struct machine_op op = { DO_NARROW, is_unsigned ? 0 : WITH_SIGN, 64 - offset - width,
				       64 - width };
	struct operand *operand = operand_make(self, op, type, whole, NULL);

	if (operand)
		operand->is_unsigned = is_unsigned;
	return operand;
}

struct operand *operand_swap(struct checker *self, const struct operand *value)
{
	struct operand *operand =
		value ? operand_make(self, (struct machine_op){ DO_SWAP, 0, value->type.size },
				     value->type, value, NULL) :
			NULL;

	if (operand)
		operand->swapped = true;
	return operand;
}
