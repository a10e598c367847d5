/* What the agent knows of the processor. Each has a folder, with machine.h and decode.c. */
#pragma once

#include <machine.h>

#include "base/common.h"

#define IS_HOOK_OFFSET(offset) ((offset) == LAST_HOOK_OFFSET - 4 || (offset) == LAST_HOOK_OFFSET)

/* In a set of registers, bit N is the one that passes argument N. These and the rest follow. */
#define STACK_POINTER (1U << REGISTER_ARGS)
#define FRAME_POINTER (2U << REGISTER_ARGS)

enum flow { FLOW_NEXT, FLOW_CALL, FLOW_JUMP, FLOW_BRANCH, FLOW_END };

/* What an instruction does with whole 64-bit words. */
enum __attribute__((packed)) transfer {
	TRANSFER_NONE,
	TRANSFER_ADDS, /* moved = base + offset, which is no memory operand */
	TRANSFER_LOADS, /* a call through memory too, with nothing `moved` */
	TRANSFER_STORES,
};

/* When a branch is taken. Each is the opposite of its neighbour in a pair. */
enum __attribute__((packed)) condition {
	IF_EQUAL,
	IF_UNEQUAL,
	IF_NEGATIVE,
	IF_NOT_NEGATIVE,
	IF_LESS,
	IF_NOT_LESS,
	IF_GREATER,
	IF_NOT_GREATER,
	IF_BELOW,
	IF_NOT_BELOW,
	IF_ABOVE,
	IF_NOT_ABOVE,
	IF_OTHER
};

#define SPILLED (1U << 31) /* stands among the registers for a word on the stack */

/* What an instruction does with small numbers, at any width. A register of 0 stands for `value`. */
struct effect {
	enum __attribute__((packed)) {
		EFFECT_NONE, /* what it writes is unknown */
		EFFECT_COPIES, /* `from` to its destination */
		EFFECT_COMPARES, /* `from` with `value`; a branch does so for itself alone */
		EFFECT_SELECTS, /* `from` if the condition holds, and else `other` */
		EFFECT_MASKS, /* with `value`, as in making an errno of 0 or -1 */
		EFFECT_RETURNS,
	} kind;
	enum condition condition;
	bool sets_flags;
	bool spills; /* it writes to the stack */
	bool points_to_stack; /* it puts an address there in a register */
	int32_t place; /* of either, or of SPILLED, from the stack pointer */
	uint32_t from, other;
	int32_t value;
};

struct instruction {
	uint8_t size;
	uint8_t flow;
	enum transfer transfer;
	uint32_t reads, writes; /* sets of registers */
	uint32_t base; /* the register that its memory operand counts from, as a set */
	uint32_t moved[2]; /* likewise those that it transfers, to or from consecutive words */
	bool sets_frame; /* it copies the stack pointer to the frame pointer */
	struct effect effect;
	int32_t offset; /* from `base` */
	int32_t stack_growth; /* bytes; if not 0, `writes` leaves out the stack pointer */
	int32_t constant; /* that goes into its result, or 0 */
	uint64_t target; /* of a direct call or jump, or 0 */
	uint64_t data; /* what may be the address of a variable that it uses, or 0 */
};

struct disassembler *disassembler_create(void);
void disassembler_destroy(struct disassembler *disassembler);

/* Decodes the first instruction in `code`, which lies at `address`. A failure still sets `size`. */
bool arch_decode(struct disassembler *disassembler, const uint8_t *code, size_t size,
		 uint64_t address, struct instruction *instruction);

/* A quick test: the target if these HOOK_SIZE bytes are a direct call, and else 0. */
uint64_t arch_call_target(const uint8_t *code, uint64_t address);
