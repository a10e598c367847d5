/* What the kernel needs to judge and group calls: each function's programs and its kind of result.
 */
#pragma once

#include "abi.h"
#include "collect/names.h"
#include "expression/binder.h"

/* The caller sets the members down to `samples`, and the others to zero. */
struct verdicts {
	struct binder *binder; /* NULL if there are no expressions */
	struct root_test test;
	bool holds; /* each root stays in the kernel until its verdict */
	bool wants_masks; /* for every function, and not just the roots */
	uint32_t samples; /* as in struct collector_options */

	ARRAY(struct function_facts) facts; /* by place in the plan */
	ARRAY(struct call_programs) sets;
	struct map set_numbers; /* 1 plus each, by a hash */
	struct value_type by_type;
};

/* The collector's maps for all that. */
struct verdict_maps {
	int facts, sets, ops, globs;
};

void verdicts_deinit(struct verdicts *verdicts);

/*
 * Compiles the expressions for the plan's functions from number `first` on, and marks those that
 * are judged. Fails if an expression fits none. Logs.
 */
int verdicts_add(struct verdicts *verdicts, struct live_names *names, struct plan *plan,
		 size_t first);

struct verdict_config verdicts_config(const struct verdicts *verdicts);

/* Logs. */
int verdicts_upload(const struct verdicts *verdicts, const struct verdict_maps *maps);

/* The group that the kernel knows by `key`. `texts` is its map of those. */
const struct group *verdicts_group(const struct verdicts *verdicts, int texts,
				   const struct group_key *key);
