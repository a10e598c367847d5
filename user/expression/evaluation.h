/* Evaluates a function's expressions on the events of one call. */
#pragma once

#include "expression/binder.h"

/* What a call's entry leaves for its exit. */
struct saved_inputs {
	uint64_t values[MAX_SAVED];
	uint64_t missing;
};

/* Set `store`, and zero the rest. */
struct evaluation {
	const struct program_store *store;
	struct machine machine; /* its `failed_reads` add up */
	uint64_t missing;
	uint64_t cut; /* a bit for each input that is a string whose end is unknown */
};

/* Each takes the inputs for what follows. `event` must outlast that. */
void evaluation_at_entry(struct evaluation *evaluation, const struct event *event);
/* `exit` is NULL if the call has none, and `duration` if that is unknown. */
void evaluation_at_exit(struct evaluation *evaluation, const struct event *exit,
			const uint64_t *duration, const struct saved_inputs *saved);

/* True too if there is no such program. */
bool evaluation_passes(struct evaluation *evaluation, uint32_t start);

void evaluation_save(struct evaluation *evaluation, const struct call_programs *programs,
		     struct saved_inputs *saved);

/* Adds the value to `readings` as that of `term`. */
struct reading *evaluation_read(struct evaluation *evaluation, const struct value_program *program,
				union readings_buffer *readings, uint32_t term);
