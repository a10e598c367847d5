/* Opens a source, puts the stages together, and runs the loop that moves events through them. */
#include "pipeline/pipeline.h"

#include "analysis/coverage.h"
#include "base/claims.h"
#include "fgraph_text/text_reader.h"
#include "filter/event_filter.h"
#include "filter/root_counter.h"
#include "live/dry_run.h"
#include "output/losses.h"
#include "pipeline/saving.h"
#include "recording/player.h"
#include "stack/threshold.h"
#include "stack/wrappers.h"

#define STATUS_INTERRUPTED 130

/* The first that accepts a file reads it. */
static const struct file_format {
	bool (*accepts)(struct reader *input); /* NULL for anything */
	int (*create)(struct source **source, struct reader *input, const struct view *asked,
		      struct code *code);
} file_formats[] = {
	{ is_recording, player_create },
	{ NULL, text_reader_create },
};

static int create_source(struct pipeline *self)
{
	const struct request *request = self->request;
	const struct function_filters *functions = &request->functions;
	const struct file_format *format = file_formats;
	const char *path = request->files.input;

	if (!path) {
		self->source =
			live_create(&request->live, functions, &request->scope, &self->binder);
		return 0;
	}
	if (request->live.command)
		return fail(EINVAL,
			    "-i reads a saved trace, so there is no command such as '%s' to run",
			    request->live.command[0]);

	int error = claim_input(path) ?: reader_init(&self->input, path);

	if (error)
		return error;
	writer_ignore_signals();
	while (format->accepts && !format->accepts(&self->input))
		format++;
	self->code.hides_calls = functions->traced.count || functions->never.count ||
				 functions->hidden.count || request->scope.calls.max_depth;
	return self->input.error ?:
		       format->create(&self->source, &self->input, &request->view, &self->code);
}

int pipeline_open(struct pipeline *self, const struct request *request)
{
	*self = (struct pipeline){ request };
	self->binder = (struct binder){ &request->expressions, &request->functions, &self->code,
					.keeps_terms = request->files.record ||
						       request->live.collector.stats_room };

	int error = create_source(self);
	struct source *source = self->source;

	if (error)
		return error;
	self->view = request_view(request, &source->info.view);
	if (request->files.input && expressions_exist(&request->expressions))
		binder_use_file(&self->binder, self->input.name, &source->info);
	error = source->prepare(source, &self->view, request_needs(request, &self->view));
	return error ?:
		       request_check(request, &self->view, source->info.supplies, self->input.name);
}

int pipeline_close(struct pipeline *self, int error)
{
	reconstructor_destroy(self->reconstructor);

	int status = self->source ? self->source->destroy(self->source) : 0;

	binder_deinit(&self->binder);
	reader_deinit(&self->input);
	code_deinit(&self->code);
	return error == -EINTR ? STATUS_INTERRUPTED : status ?: error ? STATUS_FAILURE : 0;
}

int pipeline_pump(struct source *source, struct event_sink *out, const int *stop)
{
	int result = source->start ? source->start(source, out) : 0;

	if (result)
		return result;
	while (!*stop && !source->enough && (result = source->read(source, out)) > 0) {
		if (out->idle)
			out->idle(out);
	}
	return source->finish(source, out, result < 0 ? result : 0, *stop);
}

int pipeline_attach(struct pipeline *self)
{
	if (self->attached || !self->source->attach)
		return 0;
	self->attached = true;
	return self->source->attach(self->source, pipeline_pump);
}

static int send_filtered(struct pipeline *self, struct event_sink *sink, const int *stop)
{
	const struct function_filters *functions = &self->request->functions;
	const struct scope *scope = &self->request->scope;
	const struct trace_info *info = &self->source->info;

	if (info->supplies & HAS_OWN_FILTERS || event_filter_is_needless(functions, scope))
		return pipeline_pump(self->source, sink, stop);
	sink = event_filter_create(functions, scope, info->is_text, sink);

	int error = pipeline_pump(self->source, sink, stop) ?: event_filter_check_containers(sink);

	event_filter_destroy(sink);
	return error;
}

int pipeline_send_events(struct pipeline *self, struct event_sink *sink, const int *stop)
{
	const struct request *request = self->request;
	cleanup(root_counter_deinit) struct root_counter counter = {
		.out = sink,
		self->view.root_test,
		self->view.no_sleep_time,
		request->count,
		&self->uncounted,
		&self->source->enough,
	};
	int error = pipeline_attach(self);

	if (error)
		return error < 0 ? error : 0;
	if (request->count)
		sink = root_counter_init(&counter);
	if (!expressions_exist(&request->expressions))
		return send_filtered(self, sink, stop);
	sink = judge_create(&self->binder, self->view.no_sleep_time, &self->judged, sink);
	error = send_filtered(self, sink, stop);
	judge_destroy(sink);
	return error ?: request->files.input ? binder_report(&self->binder, true) : 0;
}

struct grouping pipeline_grouping(struct pipeline *self)
{
	const struct expressions *asked = &self->request->expressions;

	return (struct grouping){ asked->by_container,
				  asked->by	      ? asked->by->text :
				  asked->by_container ? "container" :
							NULL,
				  &self->code.groups };
}

int pipeline_send_steps(struct pipeline *self, struct step_sink *sink, int *stop)
{
	const struct view *view = &self->view;
	enum shown shown = self->request->shown;
	const struct reconstructor_options rebuild = {
		.inline_frames = view->debug.mode != INLINE_OFF && shown != SHOWS_NOTHING,
		.backtraces = view->stack || view->call_graph,
		.readings = shown == SHOWS_VALUES,
		.no_sleep_time = view->no_sleep_time,
		.values = shown == SHOWS_VALUES ? view->values : (struct value_style){},
	};

	if (view->folds_wrappers && shown == SHOWS_VALUES && !self->request->keeps_wrappers)
		sink = wrapper_folder_create(sink);
	if (view->threshold)
		sink = threshold_create(view->threshold, sink);
	if (view->by_task || root_test_is_set(&view->root_test) || view->root_test.marks_origins)
		sink = root_gate_create(&view->root_test, NULL, &self->roots, sink);
	self->reconstructor = reconstructor_create(&rebuild, sink);
	self->totals = reconstructor_totals(self->reconstructor);

	struct event_sink *events = reconstructor_input(self->reconstructor);
	const struct files *files = &self->request->files;
	struct saving saving;

	if (!files->record)
		return pipeline_send_events(self, events, stop);

	int error = saving_init(&saving, self->source, view, files, events, stop) ?:
			    pipeline_send_events(self, &saving.sink, stop);

	return saving_deinit(&saving) ?: error;
}

int pipeline_print_plan(const struct pipeline *self)
{
	struct writer *writer = NULL;
	int error = writer_create(&writer, self->request->files.output, 0666);

	if (!error)
		dry_run_print(&live_of(self->source)->plan, &self->request->live.collector, writer);
	return writer_destroy(writer) ?: error;
}

static void print_verdicts(const struct pipeline *self)
{
	const struct request *request = self->request;
	const struct root_totals *roots = &self->roots;
	bool tested = root_test_is_set(&self->view.root_test);
	uint64_t kept = tested ? roots->kept : MIN(self->judged.kept, request->count ?: UINT64_MAX);
	uint64_t rejected = self->totals->rejected + self->judged.rejected + self->uncounted +
			    roots->seen - roots->kept;
	uint64_t undecided = roots->undecided + self->judged.undecided;
	uint64_t failed_reads = self->totals->failed_reads + self->judged.failed_reads;

	if (tested || (request->expressions.where.count && !request->live.collector.no_records))
		notice("kept %" PRIu64 " of %" PRIu64 " %scalls", kept, kept + rejected,
		       tested || !filters_judge_each_call(&request->functions) ? "root " : "");
	if (undecided)
		notice("%" PRIu64 " root calls lost their entry or exit, and could not be judged",
		       undecided);
	if (failed_reads)
		notice("%" PRIu64
		       " read%s failed in expressions, at a bad pointer or a page that was "
		       "not in memory; such a value shows as ?, and makes its comparison false",
		       failed_reads, failed_reads == 1 ? "" : "s");
}

void pipeline_print_totals(const struct pipeline *self)
{
	const struct root_totals *roots = &self->roots;
	autofree char *line = losses_describe(self->totals);

	print_verdicts(self);
	if (roots->omitted_calls)
		notice("%" PRIu64 " calls in very long roots are left out, to bound memory; depth= "
		       "or -T make roots shorter",
		       roots->omitted_calls);
	if (self->totals->lost[LOSS_RING_FULL] && !self->request->files.input)
		notice("calls came faster than they were read; try a larger -m, -o FILE or fewer "
		       "functions");
	notice("%s", line);
}

/* Whether the result may give kernel addresses away. */
static bool shows_addresses(const struct pipeline *self)
{
	const struct view *view = &self->view;
	unsigned int shown =
		(view->values.args ? HAS_ARGS : 0) | (view->values.retval ? HAS_RETVALS : 0) |
		(view->stack ? HAS_BACKTRACES : 0) |
		(view->retaddr || view->tracer == TRACER_FUNCTION ? HAS_RAW_VALUES : 0);

	return self->request->expressions.by || (self->request->shown == SHOWS_VALUES &&
						 self->source->info.supplies & (shown | HAS_TERMS));
}

static int write_result(struct pipeline *self, sink_factory *create_sink)
{
	int error = writer_create(&self->writer, self->request->files.output,
				  shows_addresses(self) ? WRITER_PRIVATE : 0666);
	struct step_sink *sink = error ? NULL : create_sink(self);
	struct writer *writer = self->writer;

	if (!sink)
		return error ?: self->error;
	if (self->request->live.command)
		writer_share(writer);
	error = pipeline_send_steps(self, sink, &writer->stop);
	if (self->totals->final) {
		if (self->takes_comments && self->totals->early_end)
			writer_format(writer, "# %s\n",
				      early_end_names[self->totals->early_end].sentence);
		writer_flush(writer);
		if (writer->error != -EPIPE)
			pipeline_print_totals(self);
	}
	/* The sink goes before its writer. */
	reconstructor_destroy(self->reconstructor);
	self->reconstructor = NULL;
	return error ?: self->error;
}

int pipeline_run(const struct request *request, sink_factory *create_sink, void *context)
{
	struct pipeline self;
	int error = pipeline_open(&self, request);

	self.context = context;
	if (!error)
		error = request->dry_run ? pipeline_print_plan(&self) :
					   write_result(&self, create_sink);
	claims_release(NULL);
	return pipeline_close(&self, writer_destroy(self.writer) ?: error);
}
