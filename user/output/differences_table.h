/* Prints the differences between two traces, as a table or as JSON. */
#pragma once

#include "analysis/differences.h"
#include "base/writer.h"

/* Writes "a > b > c", and ends the line. */
void differences_put_path(struct writer *writer, const struct path_pair *path);

/* Says so if there are more than `limit` rows. */
void differences_put_rest(struct writer *writer, size_t rows, size_t limit);

/* Shows at most `limit` rows of each kind. */
void differences_print(const struct differences *differences, struct writer *writer, size_t limit);
void differences_print_json(const struct differences *differences, struct writer *writer);
