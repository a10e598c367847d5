/* What a recording says of itself. */
#include "recording/info.h"

#include <inttypes.h>

#define MOST_PAIRS 1024

void info_deinit(struct recording_info *info)
{
	strings_deinit(&info->pairs);
}

void info_add(struct recording_info *info, const char *name, const char *value)
{
	strings_add(&info->pairs, name);
	strings_add(&info->pairs, value);
}

void info_add_number(struct recording_info *info, const char *name, uint64_t value)
{
	autofree char *text = must_format("%" PRIu64, value);

	info_add(info, name, text);
}

const char *info_get(const struct recording_info *info, const char *name)
{
	for (size_t i = info->pairs.count; i; i -= 2) {
		if (strcmp(info->pairs.at[i - 2], name) == 0)
			return info->pairs.at[i - 1];
	}
	return "";
}

uint64_t info_get_number(const struct recording_info *info, const char *name)
{
	return strtoull(info_get(info, name), NULL, 10);
}

void info_encode(const struct recording_info *info, struct bytes *out)
{
	array_each(string, &info->pairs)
		put_string(out, *string);
}

void info_decode(struct recording_info *info, struct cursor *in)
{
	while (in->at < in->end && info->pairs.count < 2 * MOST_PAIRS) {
		const char *name = get_string(in);

		info_add(info, name, get_string(in));
	}
}
