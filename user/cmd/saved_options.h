/* The display options that a file brings along. The command line overrides each. */
#pragma once

#include "cmd/options.h"
#include "recording/info.h"

void options_save(const struct options *options, struct recording_info *info);
void options_inherit(struct options *options, const struct recording_info *info);

/* Text shows whatever it has. */
void options_follow_text(struct options *options);
