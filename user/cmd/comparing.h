/* What diff and verify share. */
#pragma once

#include "analysis/comparison.h"
#include "cli/option_table.h"
#include "pipeline/pipeline.h"

#define STATUS_DIFFERENT 1
#define DEFAULT_LIMIT 20

struct compare_options {
	struct comparison_keys keep;
	size_t limit; /* 0 if not given; SIZE_MAX for all */
	bool json;
};

extern const struct option_spec keep_parts[];
int compare_set_limit(void *field, const char *text);

/* clang-format off */
#define COMPARE_OPTIONS \
	{ "keep", 0, "LIST", .help = "do not ignore these:", .parts = keep_parts }, \
	{ "limit", 0, "N", 0, compare_set_limit, offsetof(struct compare_options, limit), \
	  "rows of each kind to show (20); 0 for all", "a number" }
/* clang-format on */

static inline size_t compare_limit(const struct compare_options *options)
{
	return options->limit ?: DEFAULT_LIMIT;
}

/*
 * Runs an open pipeline into one side of `comparison`. Says, under `label`, if it lost any calls,
 * and adds how many at most to `*lost` unless that is NULL. Logs.
 */
int compare_gather(struct pipeline *pipeline, struct comparison *comparison, int side,
		   const char *label, uint64_t *lost);
