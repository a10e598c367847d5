/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Runs the programs of expressions on a live call, and records what they read. */
#pragma once

#include "model/evaluator.h"
#include "values.h"

static __always_inline long machine_read(void *to, __u32 size, __u64 address, int string)
{
	barrier_var(size);
	return read_memory(to, size % (2 * MATCH_CHUNK), address, string);
}

static __always_inline const struct glob_table *machine_glob(const void *context, __u32 number)
{
	return bpf_map_lookup_elem(&globs, &number);
}

static __always_inline struct machine *machine_of(__u32 index)
{
	return config.verdicts.evaluates ? bpf_map_lookup_elem(&machines, &index) : NULL;
}

__noinline int run_operation(__u32 index)
{
	struct machine *machine = machine_of(index);
	const struct machine_op *op = machine ? bpf_map_lookup_elem(&ops, &machine->at) : NULL;

	return !op || machine_step(machine, op, NULL);
}

static long run_next(__u32 round, const __u32 *index)
{
	return run_operation(*index) != 0;
}

/* Leaves the value in `stack[0]`. Returns false if it depends on a read that failed. */
__noinline int run_program(__u32 index, __u32 start)
{
	struct machine *machine = machine_of(index);

	if (!machine)
		return false;
	machine_start(machine, start);
	bpf_loop(MACHINE_STEPS, run_next, &index, 0);
	return !machine->failed[0];
}

/* Puts the value of a program in `to`. Returns its size, or 0 if it cannot be read. */
static __always_inline __u32 read_value(__u32 index, const struct machine *machine,
					const struct value_program *program, void *to)
{
	bool string = program->shape == SHAPE_STRING;
	__u64 size = program->size ? program->size + string : TERM_TEXT_SIZE;

	if (!run_program(index, program->start))
		return 0;
	if (program->shape == SHAPE_NUMBER) {
		*(__u64 *)to = machine->stack[0];
		return sizeof(__u64);
	}
	barrier_var(size);
	if (size > TERM_TEXT_SIZE)
		size = TERM_TEXT_SIZE;

	long result = read_memory(to, size, machine->stack[0], string);

	return result < 0 ? 0 : string ? result : size;
}

#define MOST_TERM_RECORDS (1 + RECORDS_FOR(TERM_TEXT_SIZE))

/* The terms of a call come before its entry or exit, so that they may fill any number of batches.
 */
__noinline int put_term(__u32 index, __u32 set, __u64 number, __u32 at_exit)
{
	const struct call_programs *programs = bpf_map_lookup_elem(&program_sets, &set);
	struct machine *machine = machine_of(index);
	struct slot *slot = slot_at(index);

	if (!programs || !machine || !slot || number >= MAX_TERMS ||
	    programs->terms[number].at_exit != at_exit)
		return 0;
	if (slot->batch.used > BATCH_RECORDS - MOST_TERM_RECORDS - EXIT_ROOM)
		slot_flush(index);

	__u32 used = slot->batch.used, failed_reads = machine->failed_reads;
	struct record *record = record_with_room(slot, used, MOST_TERM_RECORDS);

	if (!record)
		return 0;
	record->value = bpf_ktime_get_ns();
	used += end_payload(record, record_head(number << TAG_FUNCTION_SHIFT, RECORD_TERM),
			    read_value(index, machine, &programs->terms[number], record + 1));
	machine->failed_reads = failed_reads; /* the agent counts those that it shows */
	smp_wmb();
	slot->batch.used = used;
	return 0;
}

struct term_loop {
	__u32 index, set, at_exit;
};

static long put_next_term(__u32 number, const struct term_loop *loop)
{
	put_term(loop->index, loop->set, number, loop->at_exit);
	return 0;
}

static __always_inline void put_terms(__u32 index, __u32 set, const struct call_programs *programs,
				      bool at_exit)
{
	struct term_loop loop = { index, set, at_exit };

	if (programs->term_count)
		bpf_loop(programs->term_count, put_next_term, &loop, 0);
}

/* The key under which the calls with this value of --by are counted. */
static __always_inline struct group_key read_group(__u32 index, struct machine *machine,
						   const struct value_program *program)
{
	__u64 *words = (__u64 *)machine->text, hash = config.verdicts.hash_seed;
	__u32 failed_reads = machine->failed_reads;
	__u32 size = read_value(index, machine, program, words);

	if (!size) {
		machine->failed_reads = failed_reads + 1;
		return (struct group_key){ 0, BY_UNREADABLE };
	}
	if (program->shape == SHAPE_NUMBER)
		return (struct group_key){ words[0], BY_NUMBER };
	for (__u32 at = 0; at < TERM_TEXT_SIZE / 8 && 8 * at < size; at++) {
		__u32 left = size - 8 * at;

		hash ^= left < 8 ? words[at] << (64 - 8 * left) : words[at];
		hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9ULL;
		hash ^= hash >> 32;
	}
	if (!bpf_map_lookup_elem(&group_texts, &hash))
		bpf_map_update_elem(&group_texts, &hash, words, BPF_NOEXIST);
	return bpf_map_lookup_elem(&group_texts, &hash) ? (struct group_key){ hash, BY_TEXT } :
							  (struct group_key){ 0, BY_OVERFLOW };
}
