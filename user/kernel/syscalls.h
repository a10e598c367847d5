/* The parameters of system calls. BTF shows only a pt_regs for them. */
#pragma once

#include "kernel/kernel.h"

/* All zeroes is the start. */
struct syscalls {
	bool read;
	struct map
		metadata; /* the address of each struct syscall_metadata, by a hash of its name */
	int count_at, types_at, names_at; /* offsets in that */
};

void syscalls_deinit(struct syscalls *syscalls);

/* NULL if `function` is no entry point, or without CONFIG_FTRACE_SYSCALLS. It lasts as long as
 * `code`. */
const struct prototype *syscalls_prototype(struct syscalls *syscalls, struct kernel *kernel,
					   const char *function, struct code *code);
