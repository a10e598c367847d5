/* The running kernel: its symbols and types, and what it offers a tracer. */
#pragma once

#include <sys/utsname.h>

#include "kernel/features.h"
#include "kernel/modules.h"
#include "kernel/variables.h"
#include "model/limits.h"
#include "symbols/debug_file.h"

struct kernel {
	struct utsname system;
	char build_id[BUILD_ID_SIZE]; /* empty if it has none */
	uint32_t possible_cpus;
	bool online[MAX_CPUS];
	struct modules modules; /* those whose symbols have been read */
	struct kallsyms kallsyms;
	struct kernel_btf types;
	struct probes probes;
	struct features features;
	struct per_cpu_variables per_cpu;
	uint64_t ftrace_enabled; /* the address of that sysctl, or 0 */
};

static inline bool kernel_has(const struct kernel *kernel, enum feature feature)
{
	return kernel->features.has[feature];
}

static inline bool kernel_offers(const struct kernel *kernel, enum link_kind link)
{
	return kernel_has(kernel, link_features[link]);
}

/* NULL if this process may load tracing programs; else the capabilities that it lacks. */
const char *kernel_missing_privilege(void);

/* Logs. */
int kernel_create(struct kernel **kernel);
void kernel_destroy(struct kernel *kernel);

/*
 * Appends the symbols of the modules that have been loaded since they were last read, and adds
 * their names to `added`. `modules.any_loading` then says whether to ask again. Logs.
 */
int kernel_add_modules(struct kernel *kernel, struct strings *added);

/* 0 if there is no such symbol. */
uint64_t kernel_address_of(const struct kernel *kernel, const char *name);

/* Whether the sysctl kernel.ftrace_enabled is 0. */
bool kernel_ftrace_is_switched_off(const struct kernel *kernel);

/* Fails unless ftrace, which calls every kind of probe, is running. Logs. */
int kernel_check_ftrace(const struct kernel *kernel);

/* The time on the clock of the records. */
uint64_t kernel_now(const struct kernel *kernel);
