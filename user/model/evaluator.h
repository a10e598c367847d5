/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Runs the programs of machine.h. It is compiled twice: into the BPF programs for a live call, and
 * into the agent for a recorded one. It only ever reads, and only jumps forward.
 */
#pragma once

#include "model/machine.h"

#define machine_inline static inline __attribute__((always_inline))

/*
 * Each side defines these. machine_read() returns a negative number if it fails. Of a `string` it
 * copies up to `size` bytes with the NUL, and returns their count.
 */
static long machine_read(void *to, __u32 size, __u64 address, int string);
static const struct glob_table *machine_glob(const void *context, __u32 number);

machine_inline void machine_start(struct machine *self, __u32 start)
{
	self->at = start;
	self->top = -1;
	self->matched = 0;
}

/* Takes the next chunk of a string. Returns 0 or 1 for its end, and else 2, or -1 on failure. */
machine_inline int machine_match(struct machine *self, const struct machine_op *op,
				 const struct glob_table *glob, __u64 address)
{
	__u32 left = (op->size ?: LONGEST_MATCH) - self->matched;
	__u32 wanted = left < MATCH_CHUNK ? left : MATCH_CHUNK;
	int string = !(op->flags & MATCH_BYTES);
	long size = glob && left ? machine_read(self->text, wanted + string,
						address + self->matched, string) :
				   -1;
	__u64 count = string ? size - 1 : wanted;
	__u64 low = self->matched ? self->states[0] : 1, high = self->matched ? self->states[1] : 0;

	if (size < 0)
		return -1;
	for (__u32 i = 0; i < MATCH_CHUNK && i < count; i++) {
		const __u64 *advances = glob->advances[(__u8)self->text[i]];

		high = ((high << 1 | low >> 63) & advances[1]) | (high & glob->loops[1]);
		low = (low << 1 & advances[0]) | (low & glob->loops[0]);
	}
	self->states[0] = low;
	self->states[1] = high;
	self->matched += count;
	if (count == MATCH_CHUNK && self->matched != op->size && (low | high))
		return 2;
	return ((low & glob->final[0]) | (high & glob->final[1])) != 0;
}

machine_inline __u64 machine_combine(const struct machine_op *op, __u64 x, __u64 y)
{
	__u64 sign = op->flags & WITH_SIGN ? 1ULL << 63 : 0;

	if (op->code == DO_INDEX)
		return x + y * op->number;
	if (op->code == DO_AND)
		return x & y;
	if (op->code == DO_OR)
		return x | y;
	if (op->code == DO_SHIFT)
		return sign ? (__u64)((__s64)x >> (y < 63 ? y : 63)) : y < 64 ? x >> y : 0;
	return !!(op->size & (x == y		      ? ORDER_EQUAL :
			      (x ^ sign) < (y ^ sign) ? ORDER_LESS :
							ORDER_GREATER));
}

/* Runs `op`, the operation at `self->at`. Returns 1 once the result is in `stack[0]`. */
machine_inline int machine_step(struct machine *self, const struct machine_op *op,
				const void *context)
{
	if (op->code == DO_END)
		return 1;
	self->top += op->code <= DO_INPUT ? 1 : op->code >= DO_INDEX ? -1 : 0;

	__u32 top = self->top % MACHINE_STACK, above = (top + 1) % MACHINE_STACK;
	__u64 x = self->stack[top], number = op->number;
	__u32 failed = self->failed[top], size = op->size;
	int match;

	switch ((enum operation_code)op->code) {
	case DO_CONSTANT:
		x = number;
		failed = 0;
		break;
	case DO_INPUT:
		x = self->inputs[number % MACHINE_INPUTS];
		failed = self->missing >> number % MACHINE_INPUTS & 1;
		self->failed_reads += failed && number != INPUT_RET && !(op->flags & IS_SAVED);
		break;
	case DO_OFFSET:
		x += number;
		break;
	case DO_LOAD:
		self->word = 0;
		if (!failed && machine_read(&self->word, size, x + number, 0) < 0) {
			failed = 1;
			self->failed_reads++;
		}
		x = self->word;
		break;
	case DO_NARROW:
		x <<= size % 64;
		x = op->flags & WITH_SIGN ? (__u64)((__s64)x >> number % 64) : x >> number % 64;
		break;
	case DO_GUESS_WIDTH:
		x = !(x >> 32) && errno_in(x, 0xffffffff) ? x | ~0ULL << 32 : x;
		break;
	case DO_SWAP:
		x = __builtin_bswap64(x) >> (64 - 8 * size) % 64;
		break;
	case DO_MATCH:
		match = failed ? -1 : machine_match(self, op, machine_glob(context, number), x);
		if (match == 2)
			return 0;
		self->failed_reads += match < 0 && !failed;
		self->matched = failed = 0;
		x = match == !(op->flags & MATCH_NEGATED);
		break;
	case DO_SKIP:
		if (x == size)
			self->at += number;
		else
			self->top--;
		break;
	case DO_INDEX:
	case DO_AND:
	case DO_OR:
	case DO_SHIFT:
	case DO_COMPARE:
		failed |= self->failed[above];
		x = machine_combine(op, x, self->stack[above]);
		if (op->code == DO_COMPARE) {
			x &= !failed;
			failed = 0;
		}
		break;
	case DO_END:
		break;
	}
	self->stack[top] = x;
	self->failed[top] = failed;
	self->at++;
	return 0;
}
