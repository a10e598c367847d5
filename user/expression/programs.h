/* Owns the operations and glob tables of a run's expressions. Equal ones are stored once. */
#pragma once

#include "base/alloc.h"
#include "base/map.h"
#include "model/machine.h"

#define MAX_GLOBS 64

struct op_list {
	ARRAY(struct machine_op);
};

/* All zeroes is an empty one. */
struct program_store {
	struct op_list ops;
	ARRAY(struct glob_table) globs;
	struct map starts; /* by a hash of their operations */
	struct map glob_numbers; /* 1 plus each, by the address of the text and its way to match */
};

void program_store_deinit(struct program_store *store);

/* Returns where the program starts. `ops` end in DO_END. */
uint32_t program_store_add(struct program_store *store, const struct op_list *ops);

/*
 * Returns the number of a table that matches the `size` bytes of `text`, which outlasts the store:
 * as a shell's pattern if `is_glob`, and else exactly. Gives -E2BIG for too long a one, -ENOSPC for
 * too many, and -EINVAL for a '[' that is not closed.
 */
int program_store_add_glob(struct program_store *store, const char *text, size_t size,
			   bool is_glob);

/* Runs a program on the agent's own memory. Returns false if the value could not be read. */
bool program_store_run(const struct program_store *store, struct machine *machine, uint32_t start);
