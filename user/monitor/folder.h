/* The folder of kept recordings, within a size that containers share. */
#pragma once

#include "base/map.h"

struct kept_file {
	char *name;
	uint64_t owner; /* a hash of its container's label */
	char *data;
	size_t size;
	bool replaces; /* an earlier version of the same root, so it is not counted again */
};

/* All zeroes, with `path` and `most_bytes` set, is the start. */
struct folder {
	const char *path;
	uint64_t most_bytes;
	struct map owners; /* of its recordings, by the hash of their names */
};

/* Makes it if need be. Logs. */
int folder_open(const struct folder *folder);
void folder_deinit(struct folder *folder);

/* A name for a new recording. Free it. */
char *folder_new_name(void);

/* The file appears whole, in place of any of that name. Logs. */
int folder_store(struct folder *folder, const struct kept_file *file);

/* Removes recordings until the rest fit. Logs. */
void folder_prune(struct folder *folder);
