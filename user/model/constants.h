/* The names of constants that are macros in the kernel, and so missing from BTF. */
#pragma once

#include "model/prototype.h"

/* With this processor's values. Among flags, one that includes others comes before them. */
extern const struct enumeration open_flags, protection_flags, mmap_flags, clone_flags, mount_flags,
	signal_names, address_families;

/* Searches those and a few more. Returns false if there is no such constant. */
bool constant_find(const char *name, int64_t *value);

/* Likewise. `enumeration` may be NULL. */
bool enumeration_find(const struct enumeration *enumeration, const char *name, int64_t *value);
