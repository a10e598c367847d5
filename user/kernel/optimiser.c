/* Folds a program's constants, and removes the code that is then unreachable or without effect. */
#include "kernel/optimiser.h"

#include "base/alloc.h"

#define REGISTERS 11
#define CALLER_SAVED_REGISTERS 0x3f
#define ARGUMENT_REGISTERS 0x3e
#define WIDE_LOAD (BPF_LD | BPF_IMM | BPF_DW)
#define JUMP (BPF_JMP | BPF_JA)

struct known {
	enum { NOT_KNOWN, NUMBER, CONSTANT_ADDRESS } kind;
	uint64_t value;
};

struct node {
	struct known before[REGISTERS];
	uint16_t needed; /* the registers that are read, from here on, before they are written */
	uint32_t place; /* in the result */
	bool reached, queued, removed;
};

struct optimiser {
	struct bpf_insn *code;
	size_t count;
	const struct constant_map *constants;
	struct node *nodes;
	ARRAY(size_t) queue;
};

static bool is_alu(const struct bpf_insn *at)
{
	return BPF_CLASS(at->code) == BPF_ALU || BPF_CLASS(at->code) == BPF_ALU64;
}

static bool is_call(const struct bpf_insn *at)
{
	return at->code == (BPF_JMP | BPF_CALL);
}

static bool is_exit(const struct bpf_insn *at)
{
	return at->code == (BPF_JMP | BPF_EXIT);
}

static bool is_jump(const struct bpf_insn *at)
{
	return (BPF_CLASS(at->code) == BPF_JMP || BPF_CLASS(at->code) == BPF_JMP32) &&
	       !is_call(at) && !is_exit(at);
}

/* Whether `imm` is the distance to another function of the program. */
static bool names_function(const struct bpf_insn *at)
{
	return (is_call(at) && at->src_reg == BPF_PSEUDO_CALL) ||
	       (at->code == WIDE_LOAD && at->src_reg == BPF_PSEUDO_FUNC);
}

static size_t length_of(const struct bpf_insn *at)
{
	return at->code == WIDE_LOAD ? 2 : 1;
}

static struct known source_of(const struct bpf_insn *at, const struct known *registers)
{
	return BPF_SRC(at->code) == BPF_X ? registers[at->src_reg] :
					    (struct known){ NUMBER, (uint64_t)(int64_t)at->imm };
}

static struct known compute(const struct bpf_insn *at, const struct known *registers)
{
	struct known a = registers[at->dst_reg], b = source_of(at, registers);
	uint64_t mask = BPF_CLASS(at->code) == BPF_ALU ? UINT32_MAX : UINT64_MAX;
	unsigned int operation = BPF_OP(at->code), shift = b.value & (mask >> 32 ? 63 : 31);

	if (operation == BPF_MOV && mask >> 32)
		return b;
	if (b.kind != NUMBER || (operation != BPF_MOV && a.kind != NUMBER))
		return (struct known){};
	switch (operation) {
	case BPF_MOV:
		return (struct known){ NUMBER, b.value & mask };
	case BPF_ADD:
		return (struct known){ NUMBER, (a.value + b.value) & mask };
	case BPF_AND:
		return (struct known){ NUMBER, a.value & b.value & mask };
	case BPF_OR:
		return (struct known){ NUMBER, (a.value | b.value) & mask };
	case BPF_XOR:
		return (struct known){ NUMBER, (a.value ^ b.value) & mask };
	case BPF_LSH:
		return (struct known){ NUMBER, a.value << shift & mask };
	case BPF_RSH:
		return (struct known){ NUMBER, (a.value & mask) >> shift };
	default:
		return (struct known){};
	}
}

/* What an instruction that writes its `dst_reg` leaves there. */
static struct known result_of(const struct optimiser *self, const struct bpf_insn *at,
			      const struct known *registers)
{
	static const size_t sizes[] = { 4, 2, 1, 8 };
	const struct constant_map *constants = self->constants;
	uint64_t offset = registers[at->src_reg].value + at->off, value = 0;
	size_t size = sizes[BPF_SIZE(at->code) >> 3];

	if (is_alu(at))
		return compute(at, registers);
	if (at->code == WIDE_LOAD)
		return (struct known){ at->src_reg == BPF_PSEUDO_MAP_VALUE &&
						       at->imm == constants->fd ?
					       CONSTANT_ADDRESS :
					       NOT_KNOWN,
				       (uint32_t)at[1].imm };
	if (BPF_MODE(at->code) != BPF_MEM || registers[at->src_reg].kind != CONSTANT_ADDRESS ||
	    offset >= constants->size || size > constants->size - offset)
		return (struct known){};
	memcpy(&value, (const char *)constants->data + offset, size);
	return (struct known){ NUMBER, value };
}

static bool writes_destination(const struct bpf_insn *at)
{
	return is_alu(at) || at->code == WIDE_LOAD || BPF_CLASS(at->code) == BPF_LDX;
}

static bool is_atomic(const struct bpf_insn *at)
{
	return BPF_CLASS(at->code) == BPF_STX && BPF_MODE(at->code) == BPF_ATOMIC;
}

static uint16_t written_by(const struct bpf_insn *at)
{
	if (is_atomic(at) && (at->imm & BPF_FETCH))
		return 1 << (at->imm == BPF_CMPXCHG ? BPF_REG_0 : at->src_reg);
	return is_call(at) ? CALLER_SAVED_REGISTERS : writes_destination(at) << at->dst_reg;
}

static uint16_t read_by(const struct bpf_insn *at)
{
	uint16_t source = 1 << at->src_reg, destination = 1 << at->dst_reg;

	if (is_call(at) || is_exit(at))
		return is_call(at) ? ARGUMENT_REGISTERS : 1 << BPF_REG_0;
	if (at->code == WIDE_LOAD || at->code == JUMP)
		return 0;
	if (is_alu(at) || is_jump(at))
		return (BPF_SRC(at->code) == BPF_X && !(is_alu(at) && BPF_OP(at->code) == BPF_END) ?
				source :
				0) |
		       (is_alu(at) && BPF_OP(at->code) == BPF_MOV ? 0 : destination);
	if (BPF_CLASS(at->code) == BPF_LDX)
		return source;
	return destination | (BPF_CLASS(at->code) == BPF_STX ? source : 0) |
	       (is_atomic(at) && at->imm == BPF_CMPXCHG) << BPF_REG_0;
}

/* 1 if the jump is always taken, 0 if never, and -1 if that is not known. */
static int decide(const struct bpf_insn *at, const struct known *registers)
{
	uint64_t mask = BPF_CLASS(at->code) == BPF_JMP32 ? UINT32_MAX : UINT64_MAX;
	struct known left = registers[at->dst_reg], right = source_of(at, registers);
	uint64_t a = left.value & mask, b = right.value & mask;

	if (at->code == JUMP || left.kind != NUMBER || right.kind != NUMBER)
		return at->code == JUMP ? 1 : -1;
	switch (BPF_OP(at->code)) {
	case BPF_JEQ:
		return a == b;
	case BPF_JNE:
		return a != b;
	case BPF_JGT:
		return a > b;
	case BPF_JGE:
		return a >= b;
	case BPF_JLT:
		return a < b;
	case BPF_JLE:
		return a <= b;
	default:
		return -1;
	}
}

static void reach(struct optimiser *self, size_t index, const struct known *registers)
{
	struct node *node = &self->nodes[index];
	bool changed = !node->reached;

	for (int i = 0; i < REGISTERS; i++) {
		struct known *own = &node->before[i];

		if (!node->reached) {
			*own = registers[i];
		} else if (own->kind &&
			   (own->kind != registers[i].kind || own->value != registers[i].value)) {
			own->kind = NOT_KNOWN;
			changed = true;
		}
	}
	node->reached = true;
	if (changed && !node->queued)
		*array_add(&self->queue) = index;
	node->queued |= changed;
}

static void find_constants(struct optimiser *self)
{
	static const struct known nothing[REGISTERS];

	for (reach(self, 0, nothing); self->queue.count;) {
		size_t index = self->queue.at[--self->queue.count];
		const struct bpf_insn *at = &self->code[index];
		struct node *node = &self->nodes[index];
		int taken = is_jump(at) ? decide(at, node->before) : 0;
		struct known after[REGISTERS];

		node->queued = false;
		for (int i = 0, written = written_by(at); i < REGISTERS; i++)
			after[i] = written >> i & 1 ? (struct known){} : node->before[i];
		if (writes_destination(at))
			after[at->dst_reg] = result_of(self, at, node->before);
		if (names_function(at))
			reach(self, index + 1 + at->imm, nothing);
		if (taken)
			reach(self, index + 1 + at->off, after);
		if (taken != 1 && !is_exit(at))
			reach(self, index + length_of(at), after);
	}
}

static bool fits_immediate(struct known number, bool wide)
{
	return number.kind == NUMBER && (!wide || (int64_t)number.value == (int32_t)number.value);
}

static void fold(struct optimiser *self, struct bpf_insn *at, struct node *node)
{
	bool wide = BPF_CLASS(at->code) == BPF_ALU64 || BPF_CLASS(at->code) == BPF_JMP;
	struct known result =
		writes_destination(at) ? result_of(self, at, node->before) : (struct known){};
	struct known source = node->before[at->src_reg];
	int taken = is_jump(at) ? decide(at, node->before) : -1;
	unsigned int operation = BPF_OP(at->code);

	if (taken >= 0) {
		*at = (struct bpf_insn){ JUMP, .off = (int16_t)(taken ? at->off : 0) };
	} else if (fits_immediate(result, result.value >> 32)) {
		*at = (struct bpf_insn){ (result.value >> 32 ? BPF_ALU64 : BPF_ALU) | BPF_MOV |
						 BPF_K,
					 at->dst_reg, .imm = (int32_t)result.value };
	} else if (BPF_SRC(at->code) == BPF_X && fits_immediate(source, wide) &&
		   (is_jump(at) || (is_alu(at) && (operation == BPF_ADD || operation == BPF_AND ||
						   operation == BPF_OR)))) {
		*at = (struct bpf_insn){ at->code ^ BPF_X, at->dst_reg, 0, at->off,
					 (int32_t)source.value };
	}
}

/* Other loads stay, as they may be volatile. */
static bool has_no_effect(const struct bpf_insn *at, const struct node *node, uint16_t needed_after)
{
	return writes_destination(at) && !names_function(at) &&
	       !(needed_after >> at->dst_reg & 1) &&
	       (BPF_CLASS(at->code) != BPF_LDX ||
		node->before[at->src_reg].kind == CONSTANT_ADDRESS);
}

/* Starts from nothing needed, and goes backwards until that settles. */
static void find_unneeded(struct optimiser *self)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t index = self->count; index--;) {
			const struct bpf_insn *at = &self->code[index];
			struct node *node = &self->nodes[index];

			if (!node->reached)
				continue;

			uint16_t needed = is_jump(at) ? node[1 + at->off].needed : 0;

			if (at->code != JUMP && !is_exit(at))
				needed |= node[length_of(at)].needed;
			node->removed = has_no_effect(at, node, needed);
			if (!node->removed)
				needed = (needed & ~written_by(at)) | read_by(at);
			changed |= needed != node->needed;
			node->needed = needed;
		}
	}
}

/* A jump over nothing goes too. A place is that of the next instruction that stays. */
static size_t assign_places(struct optimiser *self)
{
	size_t after = 0;

	for (size_t index = self->count; index--;) {
		const struct bpf_insn *at = &self->code[index];
		struct node *node = &self->nodes[index];

		node->removed |= !node->reached || (at->code == JUMP && at->off >= 0 &&
						    node[1 + at->off].place == after);
		after += node->removed ? 0 : length_of(at);
		node->place = after;
	}
	for (size_t index = 0; index <= self->count; index++)
		self->nodes[index].place = after - self->nodes[index].place;
	return after;
}

void optimise(struct bpf_code *code, const struct constant_map *constants)
{
	autofree struct node *nodes = must_alloc(code->count + 1, sizeof(*nodes));
	struct optimiser self = { code->instructions, code->count, constants, nodes };
	uint32_t functions = 0;

	find_constants(&self);
	free(self.queue.at);
	for (size_t index = 0; index < self.count; index++) {
		if (nodes[index].reached)
			fold(&self, &self.code[index], &nodes[index]);
	}
	find_unneeded(&self);
	code->count = assign_places(&self);
	for (size_t index = 0; index < self.count; index++) {
		struct bpf_insn *at = &self.code[index];
		const struct node *node = &nodes[index];

		if (node->removed)
			continue;
		if (is_jump(at))
			at->off = (int16_t)(node[1 + at->off].place - node->place - 1);
		if (names_function(at))
			at->imm = (int32_t)(node[1 + at->imm].place - node->place - 1);
		memmove(&self.code[node->place], at, length_of(at) * sizeof(*at));
	}
	for (uint32_t i = 0; i < code->function_count; i++) {
		const struct node *start = &nodes[code->functions[i].insn_off];

		if (start->reached)
			code->functions[functions++] =
				(struct bpf_func_info){ start->place, code->functions[i].type_id };
	}
	code->function_count = functions;
}
