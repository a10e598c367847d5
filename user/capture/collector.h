/* The BPF side of a trace: its maps, its settings and its hooks on the scheduler. */
#pragma once

#include "capture/attach.h"
#include "capture/drain.h"
#include "capture/guard.h"
#include "stack/histogram.h"

struct id_list {
	uint32_t *at;
	size_t count;
	size_t capacity;
};

/* A task is traced if it is among `pids` or `tids`, where there are any, and passes the rest. */
struct task_filters {
	struct id_list pids;
	struct id_list tids;
	struct strings comms;
	struct cgroup_filters cgroups;
	bool *cpus; /* MAX_CPUS of them, or NULL for all */
	bool no_inherit;
};

struct collector_options {
	struct histogram
		*histogram; /* to fill in the kernel, in place of sending events; or NULL */
	uint64_t ring_size; /* per CPU; 0 for the default */
	uint32_t max_depth; /* 0 for no limit */
	uint32_t meters; /* room for this many, for meters.h; 0 for none. Needs `cgroups` */
	enum stack_capture stacks;
	bool cgroups; /* label calls with them; a filter on them needs this */
	bool no_irqs;
	bool exit_flags;
	bool sleep_time;
	bool args;
	bool strings;
	bool retval;
};

struct collector {
	const struct plan *plan;
	struct collector_bpf *bpf;
	struct collector_state *state;
	struct program_templates templates;
	struct attachment attachment;
	struct misses misses_at_start;
	struct drain_source source;
	int buckets;
	int chosen_cgroups;
	int meters;
	int result_masks;
	bool targeted;
};

/* A name, or the start of one if it ends in '*'. */
struct comm_filter comm_filter_of(const char *name);

/* Bytes of kernel memory in rings, and in the other maps. */
uint64_t collector_ring_memory(const struct kernel *kernel,
			       const struct collector_options *options);
uint64_t collector_map_memory(const struct kernel *kernel);

/*
 * Loads the programs and attaches nothing. With `targeted`, only the tasks given to
 * collector_attach() are traced. `earlier` may be a collector whose tasks this one takes over.
 * Logs.
 */
int collector_create(struct collector **collector, const struct plan *plan,
		     const struct collector_options *options, const struct task_filters *tasks,
		     bool targeted, const struct collector *earlier);
void collector_destroy(struct collector *collector);

/*
 * Attaches everything; nothing is recorded until `state->recording.ready` is set. `command` is one
 * more process to trace, or 0. Logs, but not -EINTR.
 */
int collector_attach(struct collector *collector, const struct task_filters *tasks, pid_t command,
		     const volatile sig_atomic_t *cancelled);

/* The most forks, execs and renames that the recursion guard can have hidden. */
uint64_t collector_hook_misses(const struct collector *collector);
