/* Looks into the running kernel, through small BPF programs that run at our request. */
#pragma once

#include "symbols/kallsyms.h"

struct probes {
	struct probe_bpf *bpf;
	const struct kallsyms *kallsyms;
	/* How the kernel sees this process. */
	uint64_t pid_namespace;
	uint32_t pid_level;
	uint32_t agent_pid;
	uint32_t stack_size; /* THREAD_SIZE */
	int64_t clock_offset; /* from our clock to the kernel's; 0 outside a time namespace */
};

/* `kallsyms` may be read later. Logs. */
int probes_init(struct probes *probes, const struct kallsyms *kallsyms);
void probes_deinit(struct probes *probes);

/* These copy kernel memory, and do not log. */
int probes_read(const struct probes *probes, uint64_t address, void *buffer, size_t size);
int probes_read_variable(const struct probes *probes, const char *name, void *value, size_t size);

/* Per-CPU addresses in a loaded program. */
struct program_counters {
	uint64_t guard; /* prog->active */
	uint64_t misses; /* how often the kernel has skipped it */
};

/* Logs. */
int probes_find_counters(const struct probes *probes, int program,
			 struct program_counters *counters);

/* Returns the bits of `wanted` that are set in a timer interrupt's preempt count. Logs. */
int probes_sample_interrupt(const struct probes *probes, uint32_t wanted);

/*
 * Traces one call with fexit. Returns whether the call site that the collector would find is the
 * one that the kernel's unwinder finds. Logs if the program does not run at all.
 */
int probes_sample_call_site(const struct probes *probes);
