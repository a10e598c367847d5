/* An expression with its names and types resolved for one function: a tree of operations. */
#pragma once

#include "expression/fault.h"
#include "expression/programs.h"
#include "expression/syntax.h"
#include "expression/types.h"

struct operand {
	struct machine_op
		op; /* it follows those of `left` and `right`; DO_SKIP lies between them */
	const struct operand *left, *right;
	struct value_type type;
	struct c_type c_type; /* of a pointer, where that is known */
	uint16_t size; /* of a string's array, or of an address; else 0 */
	bool is_unsigned; /* which `type` does not say of an enumeration */
	bool swapped; /* from big-endian */
	bool needs_entry, needs_exit;
	const struct syntax *fetched; /* set if only the kernel can know it: the text for that */
};

/* All that checking needs to know. The caller sets the members down to `fault`. */
struct checker {
	const struct function *function;
	const struct expression *expression;
	struct type_finder *finder;
	struct program_store *store;
	struct code *code;
	const char *file; /* the name of a saved trace; NULL for the running kernel */
	unsigned int supplies; /* that file's HAS_ values */
	bool followed; /* its arguments have strings, and are a system call's own */
	bool foreign; /* it comes from another kind of processor */
	struct fault fault;

	char *warning; /* about an expression that is valid; free it */
	bool uses_prototype;
	ARRAY(struct operand *) operands; /* free each */
};

#define refuse(checker, node, ...) fault_set(&(checker)->fault, (node)->mark, __VA_ARGS__)
/* The arguments for a "%.*s" that quotes a part of the expression. */
#define AS_WRITTEN(checker, node) \
	(node)->end - (node)->start, (checker)->expression->text + (node)->start

#define SIGNED_TYPE(size) ((struct value_type){ TYPE_SIGNED, size })
#define UNSIGNED_TYPE(size) ((struct value_type){ TYPE_UNSIGNED, size })

/* Each of these gives NULL if an operand that it needs is NULL. */
struct operand *operand_make(struct checker *checker, struct machine_op op, struct value_type type,
			     const struct operand *left, const struct operand *right);
struct operand *operand_constant(struct checker *checker, uint64_t number, bool is_unsigned);
struct operand *operand_input(struct checker *checker, uint32_t input, struct value_type type,
			      bool at_exit);
/* The `width` bits from bit `offset` on, extended as `type` says. */
struct operand *operand_narrow(struct checker *checker, const struct operand *whole,
			       uint32_t offset, uint32_t width, struct value_type type,
			       bool is_unsigned);
struct operand *operand_swap(struct checker *checker, const struct operand *value);

static inline bool operand_is_constant(const struct operand *operand)
{
	return operand->op.code == DO_CONSTANT;
}
