/*
 * Decodes A64 instructions.
 *
 * Capstone 4 lacks the atomics of Armv8.1, and says wrongly which operands many others write. We
 * need only the registers and a few immediates, and those lie in the same bits throughout each
 * encoding group of the Arm Architecture Reference Manual, chapter C4.
 */
#include "arch/arch.h"

#include "base/alloc.h"

#define FP 29
#define SP_OR_ZERO 31

struct disassembler {
	uint64_t pages[32]; /* what the last adrp left in each register */
};

struct disassembler *disassembler_create(void)
{
	return NEW(struct disassembler);
}

void disassembler_destroy(struct disassembler *self)
{
	free(self);
}

static uint32_t bits(uint32_t word, int high, int low)
{
	return word >> low & ((2U << (high - low)) - 1);
}

static int64_t signed_bits(uint32_t word, int high, int low)
{
	int64_t sign = INT64_C(1) << (high - low);

	return (bits(word, high, low) ^ sign) - sign;
}

/* The register in the five bits from `low` up, where 31 is the zero register. */
static uint32_t register_at(uint32_t word, int low)
{
	uint32_t number = bits(word, low + 4, low);

	if (number >= FP)
		return number == FP ? FRAME_POINTER : number == SP_OR_ZERO ? 0 : 1U << 31;
	return 1U << (number < REGISTER_ARGS ? number : number + 2);
}

/* Likewise, where 31 is the stack pointer. */
static uint32_t pointer_at(uint32_t word, int low)
{
	return bits(word, low + 4, low) == SP_OR_ZERO ? STACK_POINTER : register_at(word, low);
}

/* A logical immediate, if it is ones down to some bit as a small negative number is; else 0. */
static int32_t logical_constant(uint32_t word)
{
	uint32_t width = bits(word, 31, 31) ? 64 : 32;
	uint32_t ones = bits(word, 15, 10) + 1, turn = bits(word, 21, 16);
	uint64_t mask = UINT64_MAX >> (64 - width), run;

	if (bits(word, 22, 22) != bits(word, 31, 31) || ones >= width || turn >= width)
		return 0;
	run = (UINT64_C(1) << ones) - 1;
	run = (run >> turn | run << (width - turn) % width) & mask;
	return (run ^ mask) <= INT16_MAX ? (int32_t)run : 0;
}

static void set_sum(struct instruction *out, uint32_t word, int32_t amount)
{
	if (!bits(word, 31, 31))
		return;
	out->transfer = TRANSFER_ADDS;
	out->base = out->reads;
	out->offset = amount;
	out->moved[0] = out->writes;
}

static void add_immediate(struct disassembler *self, uint32_t word, struct instruction *out)
{
	int32_t amount = (int32_t)bits(word, 21, 10) << 12 * bits(word, 22, 22);
	bool subtracts = bits(word, 30, 30), sets_flags = bits(word, 29, 29);

	out->reads = pointer_at(word, 5);
	out->writes = sets_flags ? register_at(word, 0) : pointer_at(word, 0);
	out->sets_frame = out->reads == STACK_POINTER && out->writes == FRAME_POINTER && !amount;
	if (out->reads == STACK_POINTER && out->writes == STACK_POINTER) {
		out->stack_growth = subtracts ? amount : -amount;
		out->writes = 0;
	} else if (!subtracts) {
		out->data = self->pages[bits(word, 9, 5)] + amount;
	} else if (!sets_flags) {
		out->constant = -amount;
	}
	set_sum(out, word, subtracts ? -amount : amount);
}

static void compute_with_immediate(struct disassembler *self, uint32_t word, uint64_t address,
				   struct instruction *out)
{
	uint32_t operation = bits(word, 30, 29);

	out->reads = register_at(word, 5);
	out->writes = register_at(word, 0);
	switch (bits(word, 25, 23)) {
	case 0: /* adr, adrp */
	case 1:
		out->reads = 0;
		self->pages[bits(word, 4, 0)] = (address & ~UINT64_C(0xfff)) +
						(signed_bits(word, 23, 5) * 4 + operation) * 4096;
		break;
	case 2:
		add_immediate(self, word, out);
		break;
	case 4: /* and, orr, eor, ands */
		out->writes = operation == 3 ? out->writes : pointer_at(word, 0);
		out->constant = operation == 3 ? 0 : logical_constant(word);
		break;
	case 5: /* movn, movz, movk */
		out->reads = 0;
		if (operation == 0 && !bits(word, 22, 21))
			out->constant = ~(int32_t)bits(word, 20, 5);
		break;
	case 7: /* extr */
		out->reads |= register_at(word, 16);
		break;
	default: /* bit-fields; bfi also fills a dead register, so its destination is no read */
		break;
	}
}

static void compute_with_registers(uint32_t word, struct instruction *out)
{
	uint32_t group = bits(word, 28, 21);
	bool compares = group == 0xd2, one_source = group == 0xd6 && bits(word, 30, 30);

	out->reads = register_at(word, 5);
	if (!one_source && !(compares && bits(word, 11, 11)))
		out->reads |= register_at(word, 16);
	if (group >= 0xd8) /* madd and its kin */
		out->reads |= register_at(word, 10);
	/* add and sub with an extended register can move the stack pointer. */
	if (!compares)
		out->writes = group == 0x59 && !bits(word, 29, 29) ? pointer_at(word, 0) :
								     register_at(word, 0);
	/* mov is an orr with the zero register. */
	if ((word & 0x7fe0ffe0) == 0x2a0003e0)
		set_sum(out, word, 0);
	/* csinv from the zero register is how compilers choose -EPERM. */
	if (group == 0xd4 && bits(word, 30, 30) && !bits(word, 10, 10) &&
	    bits(word, 20, 16) == SP_OR_ZERO)
		out->constant = -1;
}

static void branch_or_system(uint32_t word, uint64_t address, struct instruction *out)
{
	if (bits(word, 30, 26) == 0x05) { /* b, bl */
		out->flow = bits(word, 31, 31) ? FLOW_CALL : FLOW_JUMP;
		out->target = address + 4 * signed_bits(word, 25, 0);
	} else if (bits(word, 30, 26) == 0x0d ||
		   bits(word, 31, 24) == 0x54) { /* cbz, tbz, b.cond */
		out->flow = FLOW_BRANCH;
		out->target = address + 4 * signed_bits(word, bits(word, 25, 25) ? 18 : 23, 5);
		out->reads = bits(word, 29, 29) ? register_at(word, 0) : 0;
	} else if (bits(word, 31, 25) == 0x6b) { /* br, blr, ret, eret */
		uint32_t operation = bits(word, 23, 21);

		out->flow = operation == 0 ? FLOW_JUMP : operation == 1 ? FLOW_CALL : FLOW_END;
		out->reads = register_at(word, 5);
	} else if (bits(word, 31, 21) == 0x6a1) { /* brk */
		out->flow = FLOW_END;
	} else if (bits(word, 31, 22) ==
		   0x354) { /* mrs, msr, sys; a hint names the zero register */
		*(bits(word, 21, 21) ? &out->writes : &out->reads) = register_at(word, 0);
	}
}

/* `indexing` is 1 to move the base afterwards, and 3 to move it first. */
static void set_offset(struct instruction *out, uint32_t word, int64_t offset, uint32_t indexing)
{
	out->base = pointer_at(word, 5);
	out->offset = indexing == 1 ? 0 : (int32_t)offset;
	if (indexing % 2 && out->base == STACK_POINTER)
		out->stack_growth = -(int32_t)offset;
	else if (indexing % 2)
		out->writes |= out->base;
}

static void load_or_store(struct disassembler *self, uint32_t word, struct instruction *out)
{
	bool vector = bits(word, 26, 26), loads = bits(word, 22, 22);
	uint32_t group = bits(word, 29, 28), size = bits(word, 31, 30);
	uint32_t moved = register_at(word, 0);

	out->reads = register_at(word, 5);
	if (group == 0) { /* exclusive or ordered; stxr writes a status, and cas what it found */
		bool swaps = bits(word, 21, 21) && (bits(word, 23, 23) || size < 2);

		moved |= register_at(word, 10);
		loads &= !swaps;
		out->writes = vector ? 0 : register_at(word, 16);
		out->reads |= swaps ? out->writes : 0;
	} else if (group == 1) { /* from a literal, or with acquire or release semantics */
		loads = !bits(word, 24, 24) || bits(word, 23, 22);
		out->reads = bits(word, 24, 24) ? out->reads : 0;
	} else if (group == 2) { /* a pair */
		moved |= register_at(word, 10);
		set_offset(out, word, signed_bits(word, 21, 15) * (4 << (vector ? size : size / 2)),
			   bits(word, 24, 23));
	} else {
		loads = bits(word, 23, 22);
		if (bits(word, 24, 24)) {
			set_offset(out, word, bits(word, 21, 10) << size, 0);
			out->data = self->pages[bits(word, 9, 5)] + out->offset;
		} else if (!bits(word, 21, 21)) {
			set_offset(out, word, signed_bits(word, 20, 12), bits(word, 11, 10));
		} else { /* at a register's offset, or an atomic operation */
			out->reads |= register_at(word, 16);
			loads |= !bits(word, 11, 10);
		}
	}
	*(loads ? &out->writes : &out->reads) |= vector ? 0 : moved;
	if (!vector && out->base && size == (group == 2 ? 2 : 3)) {
		out->transfer = loads ? TRANSFER_LOADS : TRANSFER_STORES;
		out->moved[0] = register_at(word, 0);
		out->moved[1] = group == 2 ? register_at(word, 10) : 0;
	}
}

static enum condition condition_at(uint32_t word, int low)
{
	static const enum condition pairs[] = { IF_EQUAL, IF_NOT_BELOW, IF_NEGATIVE, IF_OTHER,
						IF_ABOVE, IF_NOT_LESS,	IF_GREATER,  IF_OTHER };
	enum condition first = pairs[bits(word, low + 3, low + 1)];

	return first == IF_OTHER ? first : first ^ bits(word, low, low);
}

static struct effect effect_of(uint32_t word, const struct instruction *known)
{
	struct effect effect = { .condition = IF_OTHER };
	uint32_t first = register_at(word, 5), second = register_at(word, 16),
		 taken = bits(word, 24, 24);
	int32_t amount = (int32_t)bits(word, 21, 10) << 12 * bits(word, 22, 22);

	if (bits(word, 31, 24) == 0x54) { /* b.cond */
		effect.condition = condition_at(word, 0);
	} else if (bits(word, 30, 25) == 0x1a) { /* cbz */
		effect = (struct effect){ EFFECT_COMPARES, IF_EQUAL + taken, .from = known->reads };
	} else if (bits(word, 30, 25) == 0x1b && bits(word, 23, 19) == 31) { /* tbz of the sign */
		effect = (struct effect){ EFFECT_COMPARES, IF_NOT_NEGATIVE - taken,
					  .from = known->reads };
	} else if (bits(word, 31, 21) == 0x6b2) {
		effect.kind = EFFECT_RETURNS;
	} else if (bits(word, 28, 21) == 0x94 && !bits(word, 29, 29)) { /* movn, movz */
		effect = (struct effect){ EFFECT_COPIES,
					  .value = known->constant ?: (int32_t)bits(word, 20, 5) };
	} else if ((word & 0x7fe0ffe0) == 0x2a0003e0 ||
		   (word & 0xfffffc00) == 0x93407c00) { /* mov, sxtw */
		effect = (struct effect){ EFFECT_COPIES,
					  .from = bits(word, 28, 28) ? first : second };
	} else if ((word & 0x3f80001f) == 0x3100001f && first) { /* cmn, cmp */
		effect = (struct effect){ EFFECT_COMPARES, .from = first,
					  .value = bits(word, 30, 30) ? amount : -amount };
	} else if ((word & 0x7fe00c00) == 0x1a800000 ||
		   (known->constant == -1 && bits(word, 28, 21) == 0xd4 && first)) {
		effect = (struct effect){ EFFECT_SELECTS, condition_at(word, 12), false, first,
					  second,	  known->constant }; /* csel, csinv */
	}
	effect.sets_flags =
		bits(word, 29, 29) && (bits(word, 28, 26) == 4 || bits(word, 27, 25) == 5);
	return effect;
}

uint64_t arch_call_target(const uint8_t *code, uint64_t address)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	return bits(word, 31, 26) == 0x25 ? address + 4 * signed_bits(word, 25, 0) : 0;
}

bool arch_decode(struct disassembler *self, const uint8_t *code, size_t size, uint64_t address,
		 struct instruction *out)
{
	uint32_t words[2] = {};

	*out = (struct instruction){ .size = 4 };
	if (size < 4)
		return false;
	memcpy(words, code, MIN(size, sizeof(words)));

	uint32_t word = words[0], group = bits(word, 28, 25);

	/* ftrace keeps a pointer just before each function, and its high half is no instruction. */
	if (address % 8 == 0 && words[1] >> 16 == 0xffff) {
		*out = (struct instruction){ .size = 8 };
		return false;
	}
	if (group == 8 || group == 9)
		compute_with_immediate(self, word, address, out);
	else if (group == 10 || group == 11)
		branch_or_system(word, address, out);
	else if ((group & 5) == 4)
		load_or_store(self, word, out);
	else if ((group & 7) == 5)
		compute_with_registers(word, out);
	else
		return false; /* vector arithmetic */
	out->effect = effect_of(word, out);
	return true;
}
