/* Looks into the running kernel, through small BPF programs that run at our request. */
#pragma once

#include "kernel/program.h"

struct probes {
	struct probe_bpf *bpf;
	struct probe_results *results; /* which the programs share with us */
	struct program_templates *templates; /* of the trials */
	const struct kallsyms *kallsyms;
	struct disassembler *disassembler;
	/* How the kernel sees this process. */
	uint64_t pid_namespace;
	uint32_t pid_level;
	uint32_t agent_pid;
	uint32_t stack_size; /* THREAD_SIZE */
	int64_t clock_offset; /* from our clock to the kernel's; 0 outside a time namespace */
};

/* `kallsyms` may be read later. Logs. */
int probes_init(struct probes *probes, const struct kernel_btf *types,
		const struct kallsyms *kallsyms);
void probes_deinit(struct probes *probes);

/* These copy kernel memory, and do not log. */
int probes_read(const struct probes *probes, uint64_t address, void *buffer, size_t size);
int probes_read_variable(const struct probes *probes, const char *name, void *value, size_t size);
/* 0 if it cannot be read. */
uint64_t probes_word(const struct probes *probes, uint64_t address);

/* The address of the variable behind an open file of /proc/sys, or 0. */
uint64_t probes_find_sysctl(const struct probes *probes, int sysctl);

/* Whether a per-CPU address is that of `runqueues`. */
bool probes_is_runqueue(const struct probes *probes, uint64_t address);

/* Per-CPU addresses in a loaded program. */
struct program_counters {
	uint64_t guard; /* prog->active */
	uint64_t misses; /* how often the kernel has skipped it */
};

/* Logs. */
int probes_find_counters(const struct probes *probes, int program,
			 struct program_counters *counters);
