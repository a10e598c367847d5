/* Writes a flight recorder's numbered snapshots, each from a thread, within a total size. */
#pragma once

#include "recording/segments.h"

/* Set the first two, and zero the rest. */
struct snapshot_files {
	const char *path; /* NAME.bpfg, for NAME-1.bpfg and so on */
	uint64_t most_bytes;
	ARRAY(struct snapshot_file *) files;
	uint64_t number; /* of the last */
	uint64_t refused;
};

/* Takes over the snapshot, and never waits for a disk. No file is replaced or removed. Logs. */
void snapshot_files_add(struct snapshot_files *files, struct snapshot *snapshot);

/* Waits for the threads. Fails if any of them did. Logs. */
int snapshot_files_deinit(struct snapshot_files *files);
