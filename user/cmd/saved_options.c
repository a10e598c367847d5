/* The display options that a file brings along. */
#include "cmd/saved_options.h"

#define SAVED(name, member, most)                                   \
	{                                                           \
		"option." name, offsetof(struct options, member),   \
			sizeof(((struct options *)0)->member), most \
	}

/* The names are part of the recording format. */
static const struct saved_option {
	const char *name;
	size_t offset, size;
	uint64_t most;
} saved[] = {
	SAVED("args", values.args, true),
	SAVED("retval", values.retval, true),
	SAVED("retval-hex", values.hex, true),
	SAVED("pretty", values.pretty, true),
	SAVED("retaddr", retaddr, true),
	SAVED("nosleep-time", live.collector.sleep_time, true),
	SAVED("verbose", verbose_columns, true),
	SAVED("container", containers, true),
	SAVED("tail", tail, true),
	SAVED("noduration", no_duration, true),
	SAVED("thresh", threshold, INT64_MAX),
	SAVED("slower-than", root_test.slower_than, INT64_MAX),
	SAVED("errors", root_test.error, ANY_ERROR),
	SAVED("by-task", by_task, true),
	SAVED("stack", stack, true),
	SAVED("srcline", srcline, true),
	SAVED("full-source-path", full_source_path, true),
	SAVED("tracer", tracer, TRACER_FUNCTION),
	SAVED("call-graph", call_graph, true),
	SAVED("irq-info", irq_info, true),
};

/* Every host that we run on is little-endian, so the low bytes of a number come first. */
void options_save(const struct options *options, struct recording_info *info)
{
	for (size_t i = 0; i < ARRAY_SIZE(saved); i++) {
		uint64_t value = 0;

		memcpy(&value, (const char *)options + saved[i].offset, saved[i].size);
		if (value)
			info_add_number(info, saved[i].name, value);
	}
	if (options->live.debug.mode == INLINE_OFF)
		info_add_number(info, "option.no-inline", true);
}

void options_inherit(struct options *options, const struct recording_info *info)
{
	for (size_t i = 0; i < ARRAY_SIZE(saved); i++) {
		uint64_t value = info_get_number(info, saved[i].name);

		if (value && value <= saved[i].most && !option_is_given(options, saved[i].offset))
			memcpy((char *)options + saved[i].offset, &value, saved[i].size);
	}
	if (info_get_number(info, "option.no-inline") && !OPTION_GIVEN(options, live.debug.mode) &&
	    !options->live.debug.vmlinux)
		options->live.debug.mode = INLINE_OFF;
}

void options_follow_text(struct options *options)
{
	options->values.args |= !OPTION_GIVEN(options, values.args);
	options->values.retval |= !OPTION_GIVEN(options, values.retval);
	options->retaddr |= !OPTION_GIVEN(options, retaddr);
	/* Under -k the lines would be DWARF's, which nobody asked for. */
	options->full_source_path |= !options->srcline && !options->live.debug.vmlinux;
}
