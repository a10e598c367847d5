/* Joins a source, the reconstructor and the stages that the options ask for to a command's sink. */
#include "cmd/pipeline.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "cmd/dry_run.h"
#include "cmd/saving.h"
#include "stack/threshold.h"

struct reconstructor *pipeline_assemble(const struct options *options, struct step_sink *sink,
					struct root_totals *roots)
{
	const struct reconstructor_options rebuild = {
		.inline_frames = options->live.debug.mode != INLINE_OFF && !options->shows_nothing,
		.backtraces = options->stack || options->call_graph,
		.no_sleep_time = options->live.collector.sleep_time,
		.values = options->shows_nothing ? (struct value_style){} : options->values,
	};

	if (options->threshold)
		sink = threshold_create(options->threshold, sink);
	if (options->by_task || root_test_is_set(&options->root_test))
		sink = root_gate_create(&options->root_test, ROOT_GATE_STEPS, roots, sink);
	return reconstructor_create(&rebuild, sink);
}

void pipeline_print_totals(const struct options *options, const struct totals *totals,
			   const struct root_totals *roots)
{
	const uint64_t *lost = totals->lost;
	autofree char *unfinished =
		totals->unfinished ? must_format(", %" PRIu64 " unfinished", totals->unfinished) :
				     NULL;
	autofree char *damaged =
		lost[LOSS_DAMAGED] ? must_format(", %" PRIu64 " to damage", lost[LOSS_DAMAGED]) :
				     NULL;

	if (root_test_is_set(&options->root_test))
		notice("kept %" PRIu64 " of %" PRIu64 " root calls", roots->kept, roots->seen);
	if (roots->undecided)
		notice("%" PRIu64 " root calls lost their entry or exit, and could not be judged",
		       roots->undecided);
	if (roots->omitted_calls)
		notice("%" PRIu64
		       " calls in very long roots are left out, to bound memory; depth= or -T "
		       "make roots shorter",
		       roots->omitted_calls);
	if (lost[LOSS_RING_FULL] && !options->input)
		notice("calls came faster than they were read; try a larger -m, -o FILE or fewer "
		       "functions");
	notice("%" PRIu64 " calls%s; lost: %" PRIu64 " ring full, %" PRIu64 " no slot, %" PRIu64
	       " too deep, %" PRIu64 " no exit, at most %" PRIu64 " to the recursion guard%s",
	       totals->calls, unfinished ?: "", lost[LOSS_RING_FULL], lost[LOSS_NO_SLOT],
	       lost[LOSS_TOO_DEEP], lost[LOSS_NO_EXIT], lost[LOSS_GUARD], damaged ?: "");
}

static int run_source(struct source *source, struct event_sink *input, struct writer *writer)
{
	struct saving saving;

	if (!source->options->record)
		return source_run(source, input, &writer->stop);

	int error = saving_init(&saving, source, input, &writer->stop) ?:
			    source_run(source, &saving.sink, &writer->stop);

	return saving_deinit(&saving) ?: error;
}

static int feed(struct options *options, struct source *source, struct writer *writer,
		sink_factory *create_sink)
{
	struct pipeline pipeline = { options, &source->info, &source->code, writer };
	struct step_sink *sink = create_sink(&pipeline);
	struct root_totals roots = {};

	if (!sink)
		return pipeline.error;
	if (pipeline.skips_values)
		options->values = (struct value_style){};

	struct reconstructor *reconstructor = pipeline_assemble(options, sink, &roots);

	pipeline.totals = reconstructor_totals(reconstructor);

	int error = run_source(source, reconstructor_input(reconstructor), writer);

	if (pipeline.totals->final) {
		writer_flush(writer);
		if (writer->error != -EPIPE)
			pipeline_print_totals(options, pipeline.totals, &roots);
	}
	reconstructor_destroy(reconstructor);
	return error ?: pipeline.error;
}

int pipeline_check_output(const struct source *source)
{
	const char *output = source->options->output;
	struct stat in, out;

	if (source->options->input && output && fstat(source->file.input.fd, &in) == 0 &&
	    stat(output, &out) == 0 && S_ISREG(out.st_mode) && in.st_dev == out.st_dev &&
	    in.st_ino == out.st_ino)
		return fail(EINVAL, "'%s' is the input too, and writing to it would destroy it",
			    output);
	return 0;
}

int pipeline_run(struct options *options, sink_factory *create_sink)
{
	struct writer *writer = NULL;
	struct source source;
	int error = source_init(&source, options)	   ?:
			    pipeline_check_output(&source) ?:
							     writer_create(&writer, options->output,
					   source.info.has_addresses ? 0600 : 0666);

	if (!error && options->dry_run)
		dry_run_print(&source.live, writer);
	else if (!error)
		error = feed(options, &source, writer, create_sink);
	return source_deinit(&source, writer_destroy(writer) ?: error);
}
