/* The pieces of a trace line. Each function writes at `out` and returns the end, without a NUL. */
#pragma once

#include "model/event.h"

#define put_literal(out, literal) ((char *)mempcpy(out, literal, sizeof(literal) - 1))

static inline char *put_blanks(char *out, size_t count)
{
	return (char *)memset(out, ' ', count) + count;
}

/* Right-aligned in `width`, filled with `fill`. */
char *put_decimal(char *out, uint64_t number, unsigned int width, char fill);
char *put_hex(char *out, uint64_t number);

/* Seconds in five columns, and microseconds. */
char *put_timestamp(char *out, uint64_t time);

/* The 14 columns of a duration, with its overhead mark if `mark`. */
char *put_duration(char *out, uint64_t duration, bool mark);

/* A task's name, printable and cut to `limit` bytes. */
char *put_comm(char *out, const struct task *task, size_t limit);

/* "comm-tid", centred in 14 columns. */
char *put_task(char *out, const struct task *task);

/* "caller+0x1d/0x3e0 [module]", or the bare address. */
char *put_site(char *out, const struct call_site *site);

/* "file:line"; the file without its folders unless `full_path`. At most SOURCE_LINE_SIZE bytes. */
#define SOURCE_LINE_SIZE 1100
char *put_source_line(char *out, const struct source_line *where, bool full_path);
