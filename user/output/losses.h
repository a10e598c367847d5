/* What a trace has lost, in words and as JSON. */
#pragma once

#include "base/writer.h"
#include "model/losses.h"

/* Whether anything was lost or may have been, or the trace ended early. */
bool losses_exist(const struct totals *totals);

/* The whole closing line, from "12 calls; lost: 0 ring full" on. The caller frees it. */
char *losses_describe(const struct totals *totals);

/* If losses_exist(), writes `before` and then the object that docs/files.md describes. */
void losses_put_json(struct writer *writer, const char *before, const struct totals *totals);
