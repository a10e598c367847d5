/* Decodes x86-64 instructions. */
#include "arch/arch.h"

#include <capstone/capstone.h>

#include "base/alloc.h"

struct disassembler {
	csh handle;
	cs_insn *decoded;
};

struct disassembler *disassembler_create(void)
{
	struct disassembler *self = NEW(struct disassembler);

	/* Only a lack of memory can fail these. */
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &self->handle) != CS_ERR_OK)
		abort();
	cs_option(self->handle, CS_OPT_DETAIL, CS_OPT_ON);
	self->decoded = cs_malloc(self->handle);
	return self;
}

void disassembler_destroy(struct disassembler *self)
{
	if (!self)
		return;
	cs_free(self->decoded, 1);
	cs_close(&self->handle);
	free(self);
}

static uint16_t register_set(const uint16_t *registers, uint8_t count)
{
	static const uint16_t bits[X86_REG_ENDING] = {
		/* clang-format off */
		[X86_REG_RDI] = 1, [X86_REG_EDI] = 1, [X86_REG_DI] = 1, [X86_REG_DIL] = 1,
		[X86_REG_RSI] = 2, [X86_REG_ESI] = 2, [X86_REG_SI] = 2, [X86_REG_SIL] = 2,
		[X86_REG_RDX] = 4, [X86_REG_EDX] = 4, [X86_REG_DX] = 4, [X86_REG_DL] = 4, [X86_REG_DH] = 4,
		[X86_REG_RCX] = 8, [X86_REG_ECX] = 8, [X86_REG_CX] = 8, [X86_REG_CL] = 8, [X86_REG_CH] = 8,
		[X86_REG_R8] = 16, [X86_REG_R8D] = 16, [X86_REG_R8W] = 16, [X86_REG_R8B] = 16,
		[X86_REG_R9] = 32, [X86_REG_R9D] = 32, [X86_REG_R9W] = 32, [X86_REG_R9B] = 32,
		[X86_REG_RSP] = STACK_POINTER, [X86_REG_RBP] = FRAME_POINTER, [X86_REG_EBP] = FRAME_POINTER,
		[X86_REG_RAX] = 0x100, [X86_REG_EAX] = 0x100, [X86_REG_R10] = 0x200, [X86_REG_R10D] = 0x200,
		[X86_REG_R11] = 0x400, [X86_REG_R11D] = 0x400, [X86_REG_RBX] = 0x800, [X86_REG_EBX] = 0x800,
		[X86_REG_R12] = 0x1000, [X86_REG_R12D] = 0x1000, [X86_REG_R13] = 0x2000, [X86_REG_R13D] = 0x2000,
		[X86_REG_R14] = 0x4000, [X86_REG_R14D] = 0x4000, [X86_REG_R15] = 0x8000, [X86_REG_R15D] = 0x8000,
		[X86_REG_AX] = 0x100, [X86_REG_AL] = 0x100, [X86_REG_AH] = 0x100, [X86_REG_BX] = 0x800, [X86_REG_BL] = 0x800,
		[X86_REG_BH] = 0x800, [X86_REG_BPL] = FRAME_POINTER, [X86_REG_R10B] = 0x200, [X86_REG_R11B] = 0x400,
		[X86_REG_R12B] = 0x1000, [X86_REG_R13B] = 0x2000, [X86_REG_R14B] = 0x4000, [X86_REG_R15B] = 0x8000,
		/* clang-format on */
	};
	uint16_t set = 0;

	for (uint8_t i = 0; i < count; i++)
		set |= bits[registers[i]];
	return set;
}

static bool is_register(const cs_x86_op *operand, x86_reg name)
{
	return operand->type == X86_OP_REG && operand->reg == name;
}

/* Whether the result is the same whatever the destination held: `xor %ecx,%ecx`, `or $-1,%ecx`. */
static bool ignores_destination(const cs_insn *decoded)
{
	const cs_x86_op *to = &decoded->detail->x86.operands[0], *from = to + 1;

	if (to->type != X86_OP_REG)
		return false;
	if (decoded->id == X86_INS_OR)
		return from->type == X86_OP_IMM && (int32_t)from->imm == -1;
	return (decoded->id == X86_INS_XOR || decoded->id == X86_INS_SUB ||
		decoded->id == X86_INS_SBB) &&
	       is_register(from, to->reg);
}

static enum flow flow_of(csh handle, const cs_insn *decoded)
{
	switch (decoded->id) {
	case X86_INS_CALL:
		return FLOW_CALL;
	case X86_INS_JMP:
		return FLOW_JUMP;
	case X86_INS_RET:
	case X86_INS_INT3:
	case X86_INS_UD2:
	case X86_INS_UD2B:
		return FLOW_END;
	default:
		return cs_insn_group(handle, decoded, CS_GRP_JUMP) ? FLOW_BRANCH : FLOW_NEXT;
	}
}

static void describe_stack(const cs_insn *decoded, struct instruction *out)
{
	const cs_x86 *detail = &decoded->detail->x86;
	const cs_x86_op *to = &detail->operands[0], *from = to + 1;

	if (decoded->id == X86_INS_PUSH || decoded->id == X86_INS_PUSHFQ)
		out->stack_growth = 8;
	else if (decoded->id == X86_INS_POP || decoded->id == X86_INS_POPFQ)
		out->stack_growth = -8;
	else if (is_register(to, X86_REG_RSP) && from->type == X86_OP_IMM)
		out->stack_growth = decoded->id == X86_INS_SUB ? (int32_t)from->imm :
				    decoded->id == X86_INS_ADD ? -(int32_t)from->imm :
								 0;
	if (out->stack_growth || out->flow == FLOW_CALL)
		out->writes &= ~STACK_POINTER;
	out->sets_frame = decoded->id == X86_INS_MOV && is_register(to, X86_REG_RBP) &&
			  is_register(from, X86_REG_RSP);

	for (uint8_t i = 0; i < detail->op_count; i++) {
		const cs_x86_op *operand = &detail->operands[i];

		if (operand->type == X86_OP_MEM && operand->mem.index == X86_REG_INVALID) {
			out->base = register_set(&(uint16_t){ operand->mem.base }, 1);
			out->offset = (int32_t)operand->mem.disp;
		}
	}
}

static void describe_transfer(const cs_insn *decoded, struct instruction *out)
{
	const cs_x86_op *to = &decoded->detail->x86.operands[0], *from = to + 1;
	const cs_x86_op *moved = to->type == X86_OP_MEM ? from : to;
	bool whole = to->size == 8 && moved->type == X86_OP_REG;
	bool moves = whole && decoded->id == X86_INS_MOV;

	if (out->flow != FLOW_NEXT) {
		out->transfer = to->type == X86_OP_MEM ? TRANSFER_LOADS : TRANSFER_NONE;
		return;
	}
	if (decoded->id == X86_INS_LEA) {
		out->transfer = TRANSFER_ADDS;
	} else if (moves && (to->type == X86_OP_MEM || from->type == X86_OP_MEM)) {
		out->transfer = moved == to ? TRANSFER_LOADS : TRANSFER_STORES;
	} else if (moves || (whole && decoded->id == X86_INS_ADD && from->type == X86_OP_IMM)) {
		out->transfer = TRANSFER_ADDS;
		out->base = out->reads;
		out->offset = from->type == X86_OP_IMM ? (int32_t)from->imm : 0;
	}
	if (out->transfer != TRANSFER_NONE)
		out->moved[0] = register_set(&(uint16_t){ moved->reg }, 1);
}

static enum condition condition_of(const cs_insn *decoded)
{
	static const char *const suffixes[] = { "e", "ne", "s", "ns", "l", "ge",
						"g", "le", "b", "ae", "a", "be" };
	const char *name = decoded->mnemonic;
	int index = index_in(name + (name[0] == 'j'		   ? 1 :
				     strncmp(name, "cmov", 4) == 0 ? 4 :
								     0),
			     suffixes);

	return index < 0 ? IF_OTHER : index;
}

static bool is_on_stack(const cs_x86_op *operand)
{
	return operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RSP;
}

static uint32_t operand_set(const cs_x86_op *operand)
{
	if (operand->type == X86_OP_REG)
		return register_set(&(uint16_t){ operand->reg }, 1);
	return is_on_stack(operand) && !operand->mem.index && operand->size >= 4 ? SPILLED : 0;
}

static void describe_spill(const cs_insn *decoded, struct effect *effect)
{
	const cs_x86_op *to = &decoded->detail->x86.operands[0], *from = to + 1;
	unsigned int id = decoded->id;

	effect->place = (int32_t)(is_on_stack(to)   ? to->mem.disp :
				  is_on_stack(from) ? from->mem.disp :
						      0);
	effect->spills =
		is_on_stack(to) && id != X86_INS_CMP && id != X86_INS_TEST && id != X86_INS_PUSH;
	effect->points_to_stack = id == X86_INS_LEA ?
					  is_on_stack(from) :
					  from->type == X86_OP_REG && from->reg == X86_REG_RSP;
}

static struct effect effect_of(const cs_insn *decoded, const struct instruction *known)
{
	const cs_x86_op *to = &decoded->detail->x86.operands[0], *from = to + 1;
	uint32_t source = operand_set(from), target = operand_set(to);
	struct effect effect = { .condition = condition_of(decoded),
				 .from = source,
				 .value = from->type == X86_OP_IMM ? (int32_t)from->imm : 0 };
	bool plain = source || from->type == X86_OP_IMM, whole = target && to->size >= 4;
	unsigned int id = decoded->id;

	if (id == X86_INS_RET)
		effect.kind = EFFECT_RETURNS;
	else if (id == X86_INS_CDQE)
		effect = (struct effect){ EFFECT_COPIES, .from = RESULT_REGISTER };
	else if (whole && plain && (id == X86_INS_MOV || id == X86_INS_MOVSXD))
		effect.kind = EFFECT_COPIES;
	else if (whole && id != X86_INS_SBB && ignores_destination(decoded))
		effect = (struct effect){ EFFECT_COPIES, .value = effect.value };
	else if (target && ((id == X86_INS_CMP && plain && !source) ||
			    (id == X86_INS_TEST && source == target)))
		effect = (struct effect){ EFFECT_COMPARES, .from = target, .value = effect.value };
	else if (whole && source && strncmp(decoded->mnemonic, "cmov", 4) == 0)
		effect = (struct effect){ EFFECT_SELECTS, effect.condition, false, source, target };
	else if (whole && id == X86_INS_AND && known->constant < 0)
		effect.kind = EFFECT_MASKS;
	return effect;
}

uint64_t arch_call_target(const uint8_t *code, uint64_t address)
{
	int32_t distance;

	memcpy(&distance, code + 1, sizeof(distance));
	return code[0] == 0xe8 ? address + HOOK_SIZE + distance : 0;
}

/* A per-CPU address can be a small number, and so an immediate or any displacement. */
static uint64_t data_address(const cs_insn *decoded)
{
	const cs_x86 *detail = &decoded->detail->x86;
	uint64_t immediate = 0;

	for (uint8_t i = 0; i < detail->op_count; i++) {
		const cs_x86_op *operand = &detail->operands[i];

		if (operand->type == X86_OP_MEM)
			return operand->mem.disp + (operand->mem.base == X86_REG_RIP ?
							    decoded->address + decoded->size :
							    0);
		if (operand->type == X86_OP_IMM)
			immediate = operand->imm;
	}
	return immediate;
}

bool arch_decode(struct disassembler *self, const uint8_t *code, size_t size, uint64_t address,
		 struct instruction *out)
{
	const cs_insn *decoded = self->decoded;
	cs_regs reads, writes;
	uint8_t read_count = 0, write_count = 0;

	*out = (struct instruction){ .size = 1 };
	if (!cs_disasm_iter(self->handle, &code, &size, &address, self->decoded))
		return false;

	const cs_x86 *detail = &decoded->detail->x86;

	cs_regs_access(self->handle, decoded, reads, &read_count, writes, &write_count);
	out->size = decoded->size;
	out->flow = flow_of(self->handle, decoded);
	out->writes = register_set(writes, write_count);
	/* A push of a dead register is how compilers align the stack. */
	if (!ignores_destination(decoded) && decoded->id != X86_INS_NOP &&
	    !(decoded->id == X86_INS_PUSH && detail->operands[0].type == X86_OP_REG))
		out->reads = register_set(reads, read_count);
	if (out->flow != FLOW_NEXT && detail->op_count && detail->operands[0].type == X86_OP_IMM)
		out->target = detail->operands[0].imm;
	else if (detail->op_count == 2 && detail->operands[1].type == X86_OP_IMM &&
		 decoded->id != X86_INS_CMP && decoded->id != X86_INS_TEST &&
		 !is_register(&detail->operands[0], X86_REG_RSP))
		out->constant = (int32_t)detail->operands[1].imm;
	out->data = out->target ? 0 : data_address(decoded);
	describe_stack(decoded, out);
	describe_transfer(decoded, out);
	out->effect = effect_of(decoded, out);
	describe_spill(decoded, &out->effect);
	for (uint8_t i = 0; i < write_count; i++)
		out->effect.sets_flags |= writes[i] == X86_REG_EFLAGS;
	/* Capstone 4 says that some forms of test write their register. */
	if (decoded->id == X86_INS_TEST || decoded->id == X86_INS_CMP)
		out->writes = 0;
	return true;
}
