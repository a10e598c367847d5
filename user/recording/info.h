/* What a recording says of itself: its kernel, and the options that it was made with. */
#pragma once

#include "recording/bytes.h"

/* Named values. Readers ignore names that they do not know, so adding one breaks nothing. */
struct recording_info {
	struct strings pairs; /* a name, then its value */
};

void info_deinit(struct recording_info *info);

void info_add(struct recording_info *info, const char *name, const char *value);
void info_add_number(struct recording_info *info, const char *name, uint64_t value);

/* "" and 0 for a name that is absent. */
const char *info_get(const struct recording_info *info, const char *name);
uint64_t info_get_number(const struct recording_info *info, const char *name);

void info_encode(const struct recording_info *info, struct bytes *out);
void info_decode(struct recording_info *info, struct cursor *in);
