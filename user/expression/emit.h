/* Turns a checked expression into programs. */
#pragma once

#include "expression/operand.h"

/* The terms of one function, and for a live one the programs by which the kernel reads them. */
struct term_table {
	struct term terms[MAX_TERMS];
	uint32_t count;
	struct emitter *kernel; /* NULL for a saved trace */
};

struct emitter {
	struct checker *checker;
	struct call_programs *programs; /* it adds to their `saves` */
	/* If not NULL, what only the kernel can know becomes a term there, and is not read. */
	struct term_table *fetched;
};

/* These give a start of 0 after a fault. */
struct value_program emit_value(struct emitter *emitter, const struct operand *operand);
uint32_t emit_program(struct emitter *emitter, const struct operand *operand, bool at_exit);

/* Finds or adds the term for a part of an expression. Returns -1 after a fault. */
int term_table_add(struct term_table *table, struct checker *checker, const struct syntax *node,
		   const struct operand *operand);
