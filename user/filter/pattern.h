/* The globs that choose functions: one rule for the running kernel and for a saved trace. */
#pragma once

#include "base/alloc.h"

#define GLOB_CHARACTERS "*?["

struct pattern {
	char *glob;
	char *module; /* a glob, perhaps after '!'; NULL matches anywhere */
	bool from_file;
	const struct patterns *exceptions; /* of its list; may be NULL */
	size_t first_exception; /* those given after this pattern take from it */
};

struct patterns {
	ARRAY(struct pattern);
	struct patterns *exceptions; /* the !GLOBs, without their '!'; may be NULL */
	bool implies_all; /* it began with an exception, so its first pattern is a "*" of ours */
};

/*
 * Adds what one option names: globs separated by blanks, commas or '|', or @FILE for a file of
 * them. GLOB:mod:MODULE, MODULE:GLOB and GLOB[MODULE] choose within a module. As in tracefs, !GLOB
 * is an exception: it takes its functions out of the patterns before it. Logs.
 */
int patterns_add(struct patterns *patterns, const char *text);
void patterns_deinit(struct patterns *patterns);

/* Undoes `implies_all`. */
void patterns_drop_implied(struct patterns *patterns);

/* The !GLOBs of a list, without their '!'. */
const struct patterns *patterns_exceptions(const struct patterns *patterns);

bool pattern_is_literal(const struct pattern *pattern);

enum cover { COVERS_NOTHING, COVERS_FUNCTION, COVERS_SYSCALL };

/*
 * A plain name also stands for the compiler's clones of that function, and for the entry point of
 * the system call with that name. The answer does not depend on what else a kernel or a trace
 * holds.
 */
enum cover pattern_covers(const struct pattern *pattern, const char *name, const char *module);

static inline bool patterns_cover(const struct patterns *patterns, const char *name,
				  const char *module)
{
	array_each(pattern, patterns) {
		if (pattern_covers(pattern, name, module))
			return true;
	}
	return false;
}

/* The same for just this name, where a function has aliases. */
enum cover pattern_covers_name(const struct pattern *pattern, const char *name, const char *module);

/* `module` is NULL for the kernel image. */
bool pattern_takes_module(const struct pattern *pattern, const char *module);

/* A function's id for a histogram, as in buckets.h: 0 unless one of `measured` covers it. */
uint32_t patterns_measure_id(const struct patterns *measured, const char *name, const char *module);
