/* Checked parsing of numbers. */
#include "base/parse.h"

#include <ctype.h>
#include <strings.h>

#include "base/clock.h"

struct unit {
	const char *name;
	uint64_t scale;
};

static bool take_digits(const char **text, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, 10);
	*text = end;
	return errno == 0;
}

bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
	uint64_t value;

	if (!take_digits(&text, &value) || *text || value < least || value > most)
		return false;
	*number = value;
	return true;
}

static bool parse_quantity(const char *text, const struct unit *units, uint64_t *quantity)
{
	uint64_t whole = 0, fraction = 0, divisor = 1, total;

	if (!(text[0] == '.' && isdigit((unsigned char)text[1])) && !take_digits(&text, &whole))
		return false;
	if (*text == '.') {
		for (text++; isdigit((unsigned char)*text); text++) {
			if (divisor < NS_PER_SECOND) {
				fraction = fraction * 10 + (*text - '0');
				divisor *= 10;
			}
		}
	}
	text += strspn(text, " ");
	while (units->name && strcasecmp(units->name, text) != 0)
		units++;
	if (!units->scale || __builtin_mul_overflow(whole, units->scale, &total) ||
	    total > INT64_MAX)
		return false;
	*quantity = total + (uint64_t)((unsigned __int128)fraction * units->scale / divisor);
	return true;
}

bool parse_time(const char *text, uint64_t unit, uint64_t *time)
{
	const struct unit units[] = {
		{ "", unit },
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "µs", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_SECOND },
		{ "m", 60 * NS_PER_SECOND },
		{ "min", 60 * NS_PER_SECOND },
		{ "h", 3600 * NS_PER_SECOND },
		{},
	};

	return parse_quantity(text, units, time);
}

bool parse_size(const char *text, uint64_t *size)
{
	static const struct unit units[] = {
		{ "", 1 },	    { "B", 1 },	       { "K", 1 << 10 },   { "KB", 1 << 10 },
		{ "KiB", 1 << 10 }, { "M", 1 << 20 },  { "MB", 1 << 20 },  { "MiB", 1 << 20 },
		{ "G", 1 << 30 },   { "GB", 1 << 30 }, { "GiB", 1 << 30 }, {},
	};

	return parse_quantity(text, units, size);
}

/* With no `set`, only checks. */
static bool walk_ranges(const char *text, bool *set, uint32_t limit)
{
	for (;; text++) {
		uint64_t first, last;

		if (!take_digits(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_digits(&text, &last))
				return false;
		}
		if (first > last || last >= limit)
			return false;
		if (set)
			memset(set + first, true, last - first + 1);
		if (*text != ',')
			return *text == '\0' || *text == '\n';
	}
}

bool parse_ranges(const char *text, bool *set, uint32_t limit)
{
	return walk_ranges(text, NULL, limit) && walk_ranges(text, set, limit);
}
