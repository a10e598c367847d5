/* Writes and reads variable-length numbers and strings in a buffer of bytes. */
#pragma once

#include "base/alloc.h"

#define LONGEST_NUMBER 10
#define LONGEST_STRING 4096

struct bytes {
	ARRAY(uint8_t);
};

static inline void put_bytes(struct bytes *out, const void *data, size_t size)
{
	array_reserve(out, out->count + size + 1);
	if (size)
		memcpy(out->at + out->count, data, size);
	out->count += size;
}

/* LEB128: seven bits a byte, least first; a set top bit says that more follow. */
static inline void put_number(struct bytes *out, uint64_t number)
{
	array_reserve(out, out->count + LONGEST_NUMBER);
	for (; number >= 0x80; number >>= 7)
		out->at[out->count++] = number | 0x80;
	out->at[out->count++] = number;
}

/* Zigzag encoding: 0, -1, 1, -2 … become 0, 1, 2, 3 … */
static inline void put_signed(struct bytes *out, int64_t number)
{
	put_number(out, (uint64_t)number << 1 ^ (uint64_t)(number >> 63));
}

/* Ends in a NUL. NULL is written as an empty string. */
static inline void put_string(struct bytes *out, const char *string)
{
	put_bytes(out, string, string ? strnlen(string, LONGEST_STRING) : 0);
	put_number(out, 0);
}

/* Reading past the end, or a value out of range, gives 0 and sets `bad`. */
struct cursor {
	const uint8_t *at, *end;
	bool bad;
};

static inline uint64_t cursor_fail(struct cursor *in)
{
	in->at = in->end;
	in->bad = true;
	return 0;
}

static inline uint64_t get_number(struct cursor *in)
{
	uint64_t number = 0;

	for (unsigned int shift = 0; shift < 64 && in->at < in->end; shift += 7) {
		uint8_t byte = *in->at++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	return cursor_fail(in);
}

static inline uint64_t get_below(struct cursor *in, uint64_t limit)
{
	uint64_t number = get_number(in);

	return number < limit ? number : cursor_fail(in);
}

static inline int64_t get_signed(struct cursor *in)
{
	uint64_t number = get_number(in);

	return (int64_t)(number >> 1 ^ -(number & 1));
}

/* Points into the buffer. */
static inline const char *get_string(struct cursor *in)
{
	const uint8_t *start = in->at,
		      *end = start < in->end ? memchr(start, 0, in->end - start) : NULL;

	if (!end || end - start > LONGEST_STRING) {
		cursor_fail(in);
		return "";
	}
	in->at = end + 1;
	return (const char *)start;
}

/* A length, and then that many bytes. */
static inline struct cursor get_section(struct cursor *in)
{
	uint64_t size = get_number(in);

	if (size > (uint64_t)(in->end - in->at))
		size = cursor_fail(in);
	in->at += size;
	return (struct cursor){ in->at - size, in->at, in->bad };
}
