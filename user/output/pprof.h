/* pprof's profile format: a protocol buffer, compressed with gzip. */
#pragma once

#include "analysis/call_tree.h"
#include "base/writer.h"

/* The tree should have lines among its keys. If it has tasks too, samples are tagged. Logs. */
int pprof_print(struct writer *writer, const struct call_tree *tree);
