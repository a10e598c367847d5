/* What the agent knows of the processor. Each has a folder, with machine.h and decode.c. */
#pragma once

#include <machine.h>

#include "base/common.h"

/* In a set of registers, bit N is the one that passes argument N, and these follow. */
#define STACK_POINTER (1U << REGISTER_ARGS)
#define FRAME_POINTER (2U << REGISTER_ARGS)

enum flow { FLOW_NEXT, FLOW_CALL, FLOW_JUMP, FLOW_BRANCH, FLOW_END };

struct instruction {
	uint8_t size;
	uint8_t flow;
	uint16_t reads, writes; /* sets of registers */
	uint16_t base; /* the register that its memory operand counts from, as a set */
	bool sets_frame; /* it copies the stack pointer to the frame pointer */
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
