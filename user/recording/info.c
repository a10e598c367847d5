/* The info chunk, which is pairs of a name and a value. */
#include "recording/info.h"

#define OPTION_PREFIX "option."

static const struct {
	const char *name;
	unsigned int supply;
} supplies[] = {
	{ "has_dwarf", HAS_DWARF },
	{ "has_containers", HAS_CONTAINERS },
	{ "has_args", HAS_ARGS },
	{ "has_retvals", HAS_RETVALS },
	{ "has_sleep_times", HAS_SLEEP_TIMES },
	{ "has_backtraces", HAS_BACKTRACES },
	{ "has_terms", HAS_TERMS },
};

static void put_pair(struct bytes *out, const char *name, const char *value)
{
	put_string(out, name);
	put_string(out, value);
}

static void put_count(struct bytes *out, const char *prefix, const char *name, uint64_t value)
{
	autofree char *key = must_format("%s%s", prefix, name);
	autofree char *text = must_format("%" PRIu64, value);

	if (value)
		put_pair(out, key, text);
}

void info_encode(const struct trace_info *info, struct bytes *out)
{
	put_pair(out, "writer", "bpfgraph " BPFGRAPH_VERSION);
	put_pair(out, "release", info->release);
	put_pair(out, "machine", info->machine);
	put_pair(out, "build_id", info->build_id);
	put_count(out, "", "text_start", info->text_start);
	put_count(out, "", "cpus", info->cpus);
	for (size_t i = 0; i < ARRAY_SIZE(supplies); i++)
		put_count(out, "", supplies[i].name, !!(info->supplies & supplies[i].supply));
	for (const struct view_member *member = view_members; member->name; member++)
		put_count(out, OPTION_PREFIX, member->name, view_get(&info->view, member));
	put_count(out, OPTION_PREFIX, "no-inline", info->view.debug.mode == INLINE_OFF);
}

static void take_option(struct view *view, const char *name, uint64_t value)
{
	for (const struct view_member *member = view_members; member->name; member++) {
		if (strcmp(name, member->name) == 0 && value <= member->most)
			view_set(view, member, value);
	}
	if (strcmp(name, "no-inline") == 0 && value)
		view->debug.mode = INLINE_OFF;
}

void info_decode(struct trace_info *info, struct cursor *in)
{
	while (in->at < in->end) {
		const char *name = get_string(in), *text = get_string(in);
		uint64_t number = strtoull(text, NULL, 10);

		if (strcmp(name, "release") == 0)
			snprintf(info->release, sizeof(info->release), "%s", text);
		else if (strcmp(name, "machine") == 0)
			snprintf(info->machine, sizeof(info->machine), "%s", text);
		else if (strcmp(name, "build_id") == 0)
			snprintf(info->build_id, sizeof(info->build_id), "%s", text);
		else if (strcmp(name, "text_start") == 0)
			info->text_start = number;
		else if (strcmp(name, "cpus") == 0)
			info->cpus = MIN(number, EVENT_MAX_CPUS);
		else if (strncmp(name, OPTION_PREFIX, strlen(OPTION_PREFIX)) == 0)
			take_option(&info->view, name + strlen(OPTION_PREFIX), number);
		for (size_t i = 0; i < ARRAY_SIZE(supplies); i++) {
			if (number && strcmp(name, supplies[i].name) == 0)
				info->supplies |= supplies[i].supply;
		}
	}
}
