/* The BPF side of a trace: its maps, its settings and its hooks on the scheduler. */
#pragma once

#include "collect/attach.h"
#include "collect/drain.h"
#include "collect/options.h"
#include "collect/verdicts.h"

/* All of it outlasts the collector. */
struct collector_request {
	const struct plan *plan;
	const struct collector_options *options;
	const struct scope *scope;
	unsigned int needs; /* HAS_ values */
	bool targeted; /* only the scope's listed tasks and the command are traced */
	enum held_loaders held_loaders;
	const struct verdicts *verdicts;
	const struct recipes *recipes;
	bool triggers; /* the programs of --snapshot-on are wanted */
};

struct collector {
	struct collector_request request;
	const struct plan *plan;
	struct collector_bpf *bpf;
	struct collector_state *state;
	struct program_templates templates;
	struct attachment attachment;
	ARRAY(struct bpf_link *) branch_links;

	struct drain_source source;
	int buckets;
	int chosen_cgroups;
	int call_stats;
	int start_times;
	int group_texts;
	int group_buckets;
	struct verdict_maps verdict_maps;
};

/* Bytes of kernel memory in rings, and in the other maps. */
uint64_t collector_ring_memory(const struct kernel *kernel,
			       const struct collector_options *options);
uint64_t collector_map_memory(const struct kernel *kernel);

/* Loads the programs, and attaches nothing. Takes over the tasks of `earlier`, if any. Logs. */
int collector_create(struct collector **collector, const struct collector_request *request,
		     const struct collector *earlier);
void collector_destroy(struct collector *collector);

/*
 * Attaches everything; nothing is recorded until `state->recording.ready` is set. `command` is one
 * more process to trace, or 0. Logs, but not -EINTR.
 */
int collector_attach(struct collector *collector, pid_t command,
		     const volatile sig_atomic_t *cancelled);

/* Fails if probes have stopped running at any time since they were attached. Logs. */
int collector_check(const struct collector *collector);

/* Fills in what `end->counted_in_kernel` has of verdicts. */
void collector_count_verdicts(const struct collector *collector, struct event *end);

/* Brings `state->skips` up to date. */
int collector_count_skips(const struct collector *collector);

/* The most execs and renames that the recursion guard can have hidden. */
int collector_hook_misses(const struct collector *collector, uint64_t *unfollowed);
