/* Checked parsing of numbers. Each returns false, and leaves its output alone, on bad text. */
#pragma once

#include "base/common.h"

bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number);

/* "1.5ms", in ns, us, ms, s, m or h. A bare number counts `unit` ns; a `unit` of 0 refuses it. */
bool parse_time(const char *text, uint64_t unit, uint64_t *time);

/* "64K", in B, K, M or G, which are powers of 1024. */
bool parse_size(const char *text, uint64_t *size);

/* "0,2-5". Sets `set[n]` for each number, all of which must be below `limit`. */
bool parse_ranges(const char *text, bool *set, uint32_t limit);
