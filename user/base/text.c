/* Makes untrusted text safe to print, and compares and hashes names. */
#include "base/text.h"

#define LONGEST_NAME 128

static bool is_printable(uint32_t code)
{
	if (code < 0xa0)
		return code >= ' ' && code < 0x7f;
	/* Direction marks and overrides, and the line and paragraph separators. */
	if (code == 0x61c || code == 0x200e || code == 0x200f ||
	    (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069))
		return false;
	return (code < 0xd800 || code > 0xdfff) && (code & 0xfffe) != 0xfffe && code <= 0x10ffff;
}

size_t text_printable_length(const char *text, size_t length)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	if (bytes[0] < 0x80)
		return is_printable(bytes[0]);

	size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7f >> size);

	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || size > length)
		return 0;
	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	return code >= least[size] && is_printable(code) ? size : 0;
}

void text_make_printable(char *text, size_t length)
{
	for (size_t at = 0; at < length;) {
		size_t size = text_printable_length(text + at, length - at);

		if (size)
			at += size;
		else
			text[at++] = '?';
	}
}

unsigned int text_distance(const char *a, const char *b, unsigned int limit)
{
	size_t a_length = strlen(a), b_length = strlen(b);
	unsigned int row[LONGEST_NAME + 1];

	if (b_length > LONGEST_NAME || MAX(a_length, b_length) - MIN(a_length, b_length) > limit)
		return limit + 1;
	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		unsigned int diagonal = row[0], best = row[0] = i;

		for (size_t j = 1; j <= b_length; j++) {
			unsigned int replaced = diagonal + (a[i - 1] != b[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
			best = MIN(best, row[j]);
		}
		if (best > limit)
			return limit + 1;
	}
	return row[b_length];
}

uint64_t text_hash(const char *text, size_t length)
{
	uint64_t hash = length, word;

	for (; length > sizeof(word); text += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	for (word = 0; length; length--)
		word = word << 8 | (unsigned char)*text++;
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}
