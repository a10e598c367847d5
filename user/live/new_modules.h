/* Attaches to the modules that are loaded while a trace runs. */
#pragma once

#include "collect/call_stats.h"
#include "collect/guard.h"
#include "live/loader_hold.h"
#include "live/planning.h"

struct new_modules {
	/* The parts of the running trace. The caller sets these. */
	const struct planning *planning;
	struct collector *collector;
	const struct guard *guard;
	struct decoder *decoder;
	struct drain *drain;
	struct stats_table *stats; /* may be NULL */
	const struct loader_hold *hold;

	bool has_looked;
	uint64_t loads; /* the collector's count, as far as they have been dealt with */
};

/* Call it in each round. It is cheap while no module has been loaded. Logs. */
int new_modules_follow(struct new_modules *modules);
