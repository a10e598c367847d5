/* Finds the functions that a pattern covers in the running kernel, or says why there are none. */
#pragma once

#include "filter/pattern.h"
#include "symbols/kallsyms.h"

/* Appends the functions that a pattern covers. */
void pattern_find(const struct pattern *pattern, const struct kallsyms *kallsyms,
		  struct symbol_list *found);

/*
 * Says that a pattern matches nothing, suggests near names and returns -ENOENT. If it was only
 * emptied by exceptions, returns 0.
 */
int pattern_explain_miss(const struct pattern *pattern, const struct kallsyms *kallsyms,
			 bool inlines_searched);

/* Whether it names a module that is not loaded, and that could be. */
bool pattern_awaits_module(const struct pattern *pattern, const struct kallsyms *kallsyms);

/*
 * Fails if a !GLOB on the command line matches no function, as tracefs does; unless it awaits a
 * module and `later` ones count. Logs.
 */
int patterns_check_exceptions(const struct patterns *patterns, const struct kallsyms *kallsyms,
			      bool later);
