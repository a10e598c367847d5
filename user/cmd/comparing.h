/* What diff and verify share. */
#pragma once

#include "cmd/option_table.h"
#include "cmd/pipeline.h"
#include "compare/paths.h"

#define STATUS_DIFFERENT 1

struct compare_options {
	struct path_options keep;
	uint32_t limit_plus_one; /* 0 if not given */
	bool json;
};

extern const struct option_spec keep_parts[];
int compare_set_limit(void *field, const char *text);

/* clang-format off */
#define COMPARE_OPTIONS \
	{ "keep", 0, "LIST", .help = "do not ignore these:", .parts = keep_parts }, \
	{ "limit", 0, "N", 0, compare_set_limit, offsetof(struct compare_options, limit_plus_one), \
	  "rows of each kind to show (20); 0 for all", "a number" }
/* clang-format on */

size_t compare_limit(const struct compare_options *options);

/*
 * Runs a source into one side of `paths`. Says, under `label`, if it lost any calls, and adds how
 * many at most to `*lost` unless that is NULL. Logs.
 */
int compare_gather(struct source *source, struct paths *paths, int side, const char *label,
		   uint64_t *lost);
