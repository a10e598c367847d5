/* The running kernel as a source of events. */
#pragma once

#include "collect/call_stats.h"
#include "collect/options.h"
#include "expression/binder.h"
#include "live/command.h"
#include "model/source.h"

struct live_options {
	struct plan_options plan;
	struct collector_options collector;
	char **command; /* NULL for none */
	bool all_tasks; /* a command then only sets how long the trace runs */
	bool only_named; /* roots without -T do not imply every function */
	bool only_loaded_modules; /* one that is loaded later is not traced */
	bool output_taken; /* by our results, so the command's goes to standard error */
	uint64_t learn; /* how long; 0 for not at all */
	const char *learned_list;
	uint64_t linger; /* how long to go on recording after the command has ended */
	bool takes_snapshots; /* it sends EVENT_SNAPSHOT on SIGUSR2, and on a call of one of these:
			       */
	struct patterns triggers;
};

/* What a command may look at, once the source is prepared. */
struct live {
	struct source source;
	struct kernel *kernel;
	struct selection selection;
	struct plan plan;
	struct cgroups cgroups;
	struct command command;
	struct stats_table *stats; /* once attached, if the options make room for it */
};

/*
 * The trace lasts until the command or the chosen tasks end, the time is up or a signal comes.
 * Destroying the source detaches, and then waits for the command. The arguments must outlast it.
 */
struct source *live_create(const struct live_options *options,
			   const struct function_filters *functions, const struct scope *scope,
			   struct binder *binder);

static inline struct live *live_of(struct source *source)
{
	return container_of(source, struct live, source);
}

/* The rest is for an attached source. This is not 0 while the programs record. */
const volatile __u64 *live_recording_flag(const struct live *live);

/* What is known of the instruction at `address`, as if it were a call of one byte; or NULL. */
const struct call_site *live_site_at(struct live *live, uint64_t address);

/* When the command turned recording on. */
uint64_t live_started_at(const struct live *live);

/* Brings up to date the losses that no event tells of while the trace runs. Logs. */
int live_count_losses(const struct live *live, uint64_t lost[LOSSES]);
