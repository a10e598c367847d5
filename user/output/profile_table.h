/* Prints a profile, as a table or as JSON. */
#pragma once

#include "analysis/profile.h"
#include "base/writer.h"

/* `errors` says that the trace has return values. */
void profile_print_table(struct writer *writer, const struct profile *profile, bool errors);
void profile_print_json(struct writer *writer, const struct profile *profile, bool errors);
