/* Finds direct calls and jumps in x86-64 code. */
#include "capture/arch.h"

#include <capstone/capstone.h>

void arch_find_branches(const uint8_t *code, size_t size, uint64_t address,
			void (*found)(void *context, uint64_t target), void *context)
{
	csh decoder;

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) != CS_ERR_OK)
		return;
	cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);

	cs_insn *instruction = cs_malloc(decoder);

	while (size) {
		/* Past an instruction that is newer than capstone, decoding soon falls into step.
		 */
		if (!cs_disasm_iter(decoder, &code, &size, &address, instruction)) {
			code++;
			size--;
			address++;
			continue;
		}

		const cs_x86_op *operand = &instruction->detail->x86.operands[0];

		if ((cs_insn_group(decoder, instruction, CS_GRP_CALL) ||
		     cs_insn_group(decoder, instruction, CS_GRP_JUMP)) &&
		    operand->type == X86_OP_IMM)
			found(context, operand->imm);
	}
	cs_free(instruction, 1);
	cs_close(&decoder);
}
