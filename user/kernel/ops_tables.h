/* The tables of function pointers in the kernel's data, such as each struct file_operations. */
#pragma once

#include "kernel/kernel.h"

struct indirect_target {
	struct symbol *symbol;
	double likelihood; /* above 0, and 1 for a pointer's likeliest target */
};

struct indirect_targets {
	ARRAY(struct indirect_target);
};

/* Reads the data of the kernel image and the modules. */
struct ops_tables *ops_tables_create(struct kernel *kernel);
void ops_tables_destroy(struct ops_tables *tables);

/* Whether an address lies in that data, and so is memory that is safe to read. */
bool ops_tables_holds(const struct ops_tables *tables, uint64_t address);

/* If `member` is a pointer to a function, appends each function that some table has there. */
void ops_tables_find(struct ops_tables *tables, const struct btf *btf, struct btf_place member,
		     struct indirect_targets *targets);
