/* Checks a function's BTF prototype against its code. */
#pragma once

#include "kernel/kernel.h"

/*
 * Whether the code of `symbol` uses an argument that function `id` of `btf` lacks. A trampoline
 * keeps only those that BTF declares, so attaching one would corrupt the rest.
 */
bool takes_more_arguments(struct kernel *kernel, struct symbol *symbol, const struct btf *btf,
			  uint32_t id);
