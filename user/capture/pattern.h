/* The globs that choose functions, and the symbols that they match. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"
#include "symbols/kallsyms.h"

struct pattern {
	char *glob;
	char *module; /* a glob, perhaps after '!'; NULL matches anywhere */
	bool from_file;
};

struct patterns {
	struct pattern *at;
	size_t count;
	size_t capacity;
};

/*
 * Adds what one option names: globs separated by blanks or commas, each as GLOB, GLOB:mod:MODULE or
 * "GLOB [MODULE]", or @FILE for a file of them. Logs.
 */
int patterns_add(struct patterns *patterns, const char *text);
void patterns_deinit(struct patterns *patterns);

bool pattern_is_literal(const struct pattern *pattern);
bool pattern_matches(const struct pattern *pattern, const char *name, const char *module);

/* As pattern_matches(), but a plain name also covers its clones and its system call, on any
 * machine. */
bool pattern_covers(const struct pattern *pattern, const char *name, const char *module);

struct symbol_list {
	struct symbol **at;
	size_t count;
	size_t capacity;
};

/*
 * Appends the functions that a pattern matches. A plain name that no function has stands for the
 * compiler's clones of it, or else for the entry point of the system call with that name.
 */
void pattern_find(const struct pattern *pattern, const struct kallsyms *kallsyms,
		  struct symbol_list *found);

/* Says that a pattern matches nothing, and suggests near names. Returns -ENOENT. */
int pattern_explain_miss(const struct pattern *pattern, const struct kallsyms *kallsyms,
			 bool inlines_searched);
