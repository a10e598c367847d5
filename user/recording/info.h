/* What a recording says of itself: its kernel, and the options that it was made with. */
#pragma once

#include "base/bytes.h"
#include "model/source.h"

void info_encode(const struct trace_info *info, struct bytes *out);

/* Sets the members that the chunk names, and skips unknown names. */
void info_decode(struct trace_info *info, struct cursor *in);
