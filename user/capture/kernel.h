/* The running kernel: its symbols and types, and what it offers a tracer. */
#pragma once

#include <sys/utsname.h>

#include "abi.h"
#include "symbols/debug_file.h"
#include "symbols/kernel_btf.h"

enum preemption { PREEMPTION_UNKNOWN, PREEMPTION_OFF, PREEMPTION_ON };

struct kernel {
	struct utsname system;
	char build_id[BUILD_ID_SIZE]; /* empty if it has none */
	uint32_t possible_cpus;
	bool online[MAX_CPUS];
	uint64_t text_start; /* the address of _stext */
	struct kallsyms kallsyms;
	struct kernel_btf types;

	bool has_fentry_multi;
	bool has_kprobe_sessions;
	bool has_return_pool; /* kprobe returns draw on a pool that each link allocates */
	bool has_direct_loads;
	enum preemption preemption;
	const char *preemption_name;

	struct probe_bpf *probes;
	const struct probe_results *probed;
	int64_t clock_offset; /* from our clock to the kernel's; 0 outside a time namespace */
};

/* NULL if this process may load tracing programs; else the capabilities that it lacks. */
const char *kernel_missing_privilege(void);

/* Logs. */
int kernel_create(struct kernel **kernel);
void kernel_destroy(struct kernel *kernel);

/* Copies kernel memory. Does not log. */
int kernel_read(const struct kernel *kernel, uint64_t address, void *buffer, size_t size);

/* The per-CPU address of a loaded program's recursion guard, or 0. */
uint64_t kernel_find_guard(const struct kernel *kernel, int program);

/* Finds the bits of the preempt count that mean a hardirq and an NMI. Logs. */
int kernel_find_irq_bits(const struct kernel *kernel, uint32_t *hardirq, uint32_t *nmi);

/*
 * Whether fentry programs find the call site that the kernel's unwinder finds; negative if they
 * cannot be attached at all. Logs that.
 */
int kernel_check_call_sites(const struct kernel *kernel);

/* The time on the clock that stamps records. */
uint64_t kernel_now(const struct kernel *kernel);
