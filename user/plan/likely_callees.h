/* Guesses which functions run beneath the roots, for a kernel that cannot trace them all. */
#pragma once

#include "plan/selection.h"

/*
 * Appends up to `most` of the selection's traced functions, the likeliest first, each under the
 * first of its aliases. It follows direct calls, and those through pointers.
 */
void likely_callees(const struct selection *selection, size_t most, struct symbol_list *found);
