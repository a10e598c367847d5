/* Writes recordings from a thread of its own: calls are often slow because the disk is. */
#pragma once

#include "monitor/folder.h"

struct spool;

struct spool_totals {
	uint64_t saved, failed;
};

/* Makes the folder if need be. Logs. */
int spool_create(struct spool **spool, const char *path, uint64_t most_bytes);
/* Waits a few seconds at most for what is not yet written. Logs. */
void spool_destroy(struct spool *spool);

/* Takes over the file's name and data, and never waits: with too much unwritten, the file fails. */
void spool_add(struct spool *spool, const struct kept_file *file);

struct spool_totals spool_totals(struct spool *spool);
