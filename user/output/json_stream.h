/*
 * Writes JSON members straight into a writer's buffer. The exports that have a record per call use
 * this, since building an object for each would take most of their time.
 */
#pragma once

#include "base/writer.h"
#include "model/step.h"

/* The inside of a string. Whatever is not printable UTF-8 becomes '?'. */
void json_put_text(struct writer *writer, const char *text);

/* `before` is literal JSON, such as ",\"name\":". */
void json_put_string(struct writer *writer, const char *before, const char *text);
void json_put_number(struct writer *writer, const char *before, uint64_t number);

/* A number or a string; null for one that is unknown. `group` may be NULL. */
void json_put_group(struct writer *writer, const char *before, const struct group *group);

/*
 * Adds the shown readings of a call to an object, likewise. `before` comes before the first of
 * them. Returns whether there was any.
 */
bool json_put_readings(struct writer *writer, const char *before, const struct step *step);

#define JSON_KEY(name) ",\"" name "\":"
