/* Works out which errors of a traced function may have begun in code that is not traced. */
#pragma once

#include "plan/selection.h"

/* Whether every function that is safe to trace is chosen, so that indirect calls show too. */
bool selection_is_complete(const struct selection *selection);

/* An error_bit() for each errno that some untraced callee of `symbol` could return to it. */
uint64_t unseen_errors(const struct selection *selection, bool complete, struct symbol *symbol);
