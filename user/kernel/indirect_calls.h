/* Finds what a function may call through pointers, from BTF's types and the kernel's own tables. */
#pragma once

#include "kernel/ops_tables.h"

/* Reads all of the kernel's tables of function pointers. */
struct indirect_calls *indirect_calls_create(struct kernel *kernel);
void indirect_calls_destroy(struct indirect_calls *calls);

/* Appends to `targets`. A pointer that has passed through a `void *` is missed. */
void indirect_calls_find(struct indirect_calls *calls, struct symbol *function,
			 struct indirect_targets *targets);
