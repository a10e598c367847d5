/* Finds the kernel's variables, which kallsyms lists only under CONFIG_KALLSYMS_ALL. */
#pragma once

#include "kernel/probes.h"

#define FTRACE_SYSCTL "/proc/sys/kernel/ftrace_enabled"

/* Each of these returns an address, or 0 if it cannot be found. None logs. */

/* The first struct ftrace_page. */
uint64_t variables_ftrace_pages(const struct probes *probes, const struct kernel_btf *types);
uint64_t variables_ftrace_enabled(const struct probes *probes);
/* The array of pointers to each system call's struct syscall_metadata, by number. */
uint64_t variables_syscall_table(const struct probes *probes, const struct kernel_btf *types);

/* Per-CPU addresses. */
struct per_cpu_variables {
	uint64_t runqueues;
	uint64_t bpf_prog_active;
	uint64_t preempt_count; /* 0 too where programs can name it, or the task holds it */
};

/* Fails if no program could read the preempt count. Logs. */
int variables_find_per_cpu(struct per_cpu_variables *variables, const struct probes *probes,
			   const struct kernel_btf *types);
