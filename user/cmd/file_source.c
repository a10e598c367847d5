/* Opens a recording or text, and checks that the options ask for nothing it lacks. */
#include "cmd/file_source.h"

#include <sys/param.h>

#include "cmd/saved_options.h"
#include "recording/chunk_reader.h"
#include "stack/filter.h"

static int refuse_live_options(const struct options *options)
{
	const struct live_options *live = &options->live;
	const char *option = live->plan.callees	       ? "--callees" :
			     live->learn	       ? "--learn" :
			     live->plan.copies	       ? "--copies" :
			     live->collector.ring_size ? "-m" :
			     live->attach	       ? "--attach" :
			     options->dry_run	       ? "--dry-run" :
							 NULL;

	if (options->operands)
		return fail(EINVAL,
			    "-i reads a saved trace, so there is no command such as '%s' to run",
			    options->operands[0]);
	return option ? fail(EINVAL, "%s is for a live trace, and -i reads a saved one", option) :
			0;
}

static int open_recording(struct file_source *self, struct options *options, struct code *code,
			  struct trace_info *info)
{
	const struct recording_info *described = &self->described;
	int error = player_create(&self->player, &self->input, code, &self->debug_info,
				  &self->described);

	if (error)
		return error;
	options_inherit(options, described);
	*info = (struct trace_info){
		.cpus = MIN(MAX(info_get_number(described, "cpus"), 1), EVENT_MAX_CPUS),
		.has_times = true,
		.has_tasks = true,
		.has_containers = info_get_number(described, "has_containers"),
		.has_args = info_get_number(described, "has_args"),
		.has_retvals = info_get_number(described, "has_retvals"),
		.has_sleep_times = info_get_number(described, "has_sleep_times"),
		.has_backtraces = info_get_number(described, "has_backtraces"),
	};

	const char *id = info_get(described, "build_id"), *release = info_get(described, "release");
	struct debug_options debug = options->live.debug;

	debug.lines |= options->srcline || options->full_source_path;
	/* What the recording has of DWARF is enough, unless the user names more. */
	if (info_get_number(described, "has_dwarf") && !debug.vmlinux)
		return 0;
	if (debug.vmlinux && !is_build_id(id))
		return fail(ENODATA,
			    "'%s' does not say which kernel it comes from, so -k cannot be checked",
			    self->input.name);
	error = debug_info_init(&self->debug_info, &debug, code, is_build_id(id) ? id : NULL,
				strchr(release, '/') ? "" : release);
	if (!error && !self->debug_info.kernel && debug.mode != INLINE_OFF)
		notice("'%s' was made without DWARF, so it has no inline frames; name the vmlinux "
		       "of Linux %s with -k "
		       "(--no-inline silences this)",
		       self->input.name, release);
	return error;
}

static int open_text(struct file_source *self, struct options *options, struct code *code,
		     struct trace_info *info)
{
	struct debug_options debug = options->live.debug;

	debug.lines |= options->srcline || options->full_source_path;
	if (debug.mode == INLINE_REQUIRED && !debug.vmlinux)
		return fail(
			EINVAL,
			"text does not say which kernel it comes from; name its vmlinux with -k");

	int error =
		(debug.vmlinux ? debug_info_init(&self->debug_info, &debug, code, NULL, "") : 0) ?:
			text_reader_create(&self->text, &self->input, code, &self->debug_info,
					   info);

	if (!error)
		options_follow_text(options);
	return error;
}

static int check_contents(const struct options *options, const struct trace_info *info,
			  const char *name)
{
	const struct live_options *live = &options->live;
	const struct {
		bool unmet;
		const char *what, *option;
	} needs[] = {
		{ options->root_test.error && !info->has_retvals, "return values", "--errors" },
		{ (options->root_test.slower_than || options->threshold) && info->is_text &&
			  !info->columns.duration,
		  "durations", "--slower-than or thresh=" },
		{ live->collector.sleep_time && !info->has_sleep_times, "record of task switches",
		  "nosleep-time" },
		{ (live->delay || live->duration) && !info->has_times, "time column",
		  "-D or --duration" },
		{ (live->tasks.pids.count || live->tasks.tids.count || live->tasks.comms.count) &&
			  !info->has_tasks,
		  "task column", "-p, --tid or --comm" },
	};

	if ((options->containers || live->collector.cgroups ||
	     cgroup_filters_are_set(&live->tasks.cgroups)) &&
	    !info->has_containers)
		return fail(ENODATA,
			    "'%s' does not say which containers made its calls; use 'bpfgraph "
			    "record --graph-opts container'",
			    name);
	for (size_t i = 0; i < ARRAY_SIZE(needs); i++) {
		if (needs[i].unmet)
			return fail(ENODATA, "'%s' has no %s, which %s needs", name, needs[i].what,
				    needs[i].option);
	}
	if (OPTION_GIVEN(options, values.args) && options->values.args && !info->has_args)
		notice("'%s' has no arguments; trace with --graph-opts args", name);
	if (OPTION_GIVEN(options, values.retval) && options->values.retval && !info->has_retvals)
		notice("'%s' has no return values; trace with --graph-opts retval", name);
	if ((options->stack || options->call_graph) && !info->has_backtraces)
		notice("'%s' has no kernel stacks; record with --stack", name);
	return 0;
}

int file_source_init(struct file_source *self, struct options *options, struct code *code,
		     struct trace_info *info)
{
	*self = (struct file_source){};

	int error = refuse_live_options(options) ?: reader_init(&self->input, options->input);

	if (error)
		return error;

	writer_ignore_signals();

	bool recording = is_recording(&self->input);

	return self->input.error							   ?:
		       (recording ? open_recording : open_text)(self, options, code, info) ?:
		       check_contents(options, info, self->input.name);
}

void file_source_deinit(struct file_source *self)
{
	text_reader_destroy(self->text);
	player_destroy(self->player);
	info_deinit(&self->described);
	debug_info_deinit(&self->debug_info);
	reader_deinit(&self->input);
}

int file_source_run(struct file_source *self, const struct options *options, struct event_sink *out,
		    const int *stop)
{
	const struct live_options *live = &options->live;
	const struct filter_options filters = {
		.functions = &live->functions,
		.tasks = &live->tasks,
		.max_depth = live->collector.max_depth,
		.no_irqs = live->collector.no_irqs,
		.start = options->skip_until,
		.delay = live->delay,
		.duration = live->duration,
		.quiet = options->skip_until,
	};
	struct event_sink *filter =
		filter_is_needless(&filters) ? NULL : filter_create(&filters, out);
	int error = self->player ? player_run(self->player, filter ?: out, stop) :
				   text_reader_run(self->text, filter ?: out, stop);

	if (filter && !error)
		error = filter_check_containers(filter);
	filter_destroy(filter);
	return error;
}
