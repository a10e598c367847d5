/* Opens the source that the options name. */
#include "cmd/source.h"

#define STATUS_INTERRUPTED 130

static int check_live_usage(const struct options *options)
{
	const struct live_options *live = &options->live;
	const struct function_filters *functions = &live->functions;

	if (!functions->roots.count && !functions->traced.count && !options->operands)
		return fail(EINVAL, "nothing to trace: give -G FUNCTION, -T GLOB or a command "
				    "after --; see --help");
	if (live->plan.callees && !functions->roots.count)
		return fail(EINVAL, "--callees needs a root to start from; name one with -G");
	if (live->learned_list && !live->learn)
		return fail(EINVAL, "--save-list saves what --learn sees; add --learn TIME");
	if (live->all_tasks && (live->tasks.pids.count || live->tasks.tids.count))
		return fail(
			EINVAL,
			"-a traces every task, and -p and --tid only some; give one or the other");
	return 0;
}

/* Works out what must be gathered for what is to be shown. */
static void settle(struct options *options)
{
	struct live_options *live = &options->live;
	struct value_style *values = &options->values;

	options->srcline |= options->full_source_path;
	values->retval |= values->hex;
	if (values->pretty && !values->args && !values->retval)
		values->args = values->retval = true;
	values->retval |= options->root_test.error != 0;

	live->command = options->operands;
	live->output_taken = options->record && strcmp(options->record, "-") == 0;
	/* A recording has all that a replay may ask for. */
	live->debug.lines |=
		options->srcline || (options->record && live->debug.mode != INLINE_OFF);
	live->definitions |= options->root_test.error || (options->record && values->retval);
	live->collector.cgroups |=
		options->containers || cgroup_filters_are_set(&live->tasks.cgroups);
	live->collector.args = values->args;
	live->collector.strings = values->args && values->pretty;
	live->collector.retval = values->retval;
	live->collector.exit_flags = options->verbose_columns;
	live->collector.stacks = options->call_graph ? STACKS_OF_ALL :
				 options->stack	     ? STACKS_OF_ROOTS :
						       STACKS_NONE;
}

static int open_live(struct source *self, const struct options *options)
{
	const struct collector_options *collected = &options->live.collector;
	int error =
		check_live_usage(options) ?: live_init(&self->live, &options->live, &self->code);

	if (error)
		return error;
	self->info = (struct trace_info){
		.cpus = self->live.kernel->possible_cpus,
		.has_times = true,
		.has_tasks = true,
		.has_containers = collected->cgroups,
		.has_args = collected->args,
		.has_retvals = collected->retval,
		.has_sleep_times = collected->sleep_time,
		.has_backtraces = collected->stacks,
	};
	return 0;
}

int source_init(struct source *self, struct options *options)
{
	*self = (struct source){ .options = options };
	if (options->operands && options->root_test.error == ANY_ERROR &&
	    errno_parse(options->operands[0]))
		return fail(EINVAL, "--errors takes its value after '=': write --errors=%s",
			    options->operands[0]);
	if (options->record && strcmp(options->record, options->output ?: "-") == 0)
		return fail(EINVAL, "the text and the recording cannot both go to '%s'",
			    options->record);

	int error = options->input ?
			    file_source_init(&self->file, options, &self->code, &self->info) :
			    0;

	settle(options);
	if (!options->input)
		error = open_live(self, options);
	self->info.has_addresses =
		(options->values.args && self->info.has_args) ||
		(options->values.retval && self->info.has_retvals) ||
		(!self->info.is_text && (options->retaddr || options->tracer == TRACER_FUNCTION));
	return error;
}

int source_run(struct source *self, struct event_sink *out, const int *stop)
{
	if (self->options->input)
		return file_source_run(&self->file, self->options, out, stop);
	return live_run(&self->live, out, stop);
}

int source_deinit(struct source *self, int error)
{
	int status = live_deinit(&self->live);

	file_source_deinit(&self->file);
	code_deinit(&self->code);
	return error == -EINTR ? STATUS_INTERRUPTED : error ? STATUS_FAILURE : status;
}
