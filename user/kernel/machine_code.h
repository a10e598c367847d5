/* Reads and decodes the code of the running kernel. */
#pragma once

#include "arch/arch.h"
#include "kernel/probes.h"

/* All zeroes, with `probes` set, is the start. */
struct machine_code {
	const struct probes *probes;
	const struct symbol *symbol; /* whose code `bytes` holds */
	uint8_t *bytes;
};

void machine_code_deinit(struct machine_code *code);

/*
 * Decodes the instruction at `address`, which lies in `symbol`. ftrace's hook reads as a no-op,
 * whoever has patched it. On failure, `*instruction` is a short no-op: after an instruction that
 * is newer than the disassembler, decoding soon falls into step again.
 */
bool machine_code_at(struct machine_code *code, const struct symbol *symbol, uint64_t address,
		     struct instruction *instruction);

/* Under retbleed=stuff a call leads into the padding before a function. Gives where it ends up. */
uint64_t past_call_thunk(const struct kallsyms *kallsyms, uint64_t target);

/* A function's outlying cold part, or the stub of a static call, is no call of its own. */
bool is_continuation(const struct symbol *symbol);

/* The function that a call or jump leads to; NULL if it is indirect, by a retpoline too. */
struct symbol *branch_target(const struct kallsyms *kallsyms, const struct instruction *branch);
