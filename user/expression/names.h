/* What a name in an expression stands for in one function. */
#pragma once

#include "expression/operand.h"

/* An object that has not been read yet: in memory, or in the registers of a call. */
struct place {
	const struct operand *address; /* NULL for registers */
	uint32_t input; /* the first of those */
	uint64_t offset; /* in bits */
	uint32_t width; /* of a bit-field, or 0 */
	struct c_type c_type; /* unknown in a saved trace */
	struct value_type type;
};

/* Either a value, or a place. After a fault, neither. */
struct meaning {
	struct operand *value;
	struct place place;
	bool is_place;
};

struct meaning name_resolve(struct checker *checker, const struct syntax *name);

/* The value that a saved trace holds for this part of an expression, or NULL. */
struct operand *name_recorded(struct checker *checker, const struct syntax *node, bool as_text);

/* Says that the saved trace lacks this part of an expression. Returns NULL. */
void *name_lacking(struct checker *checker, const struct syntax *node);
