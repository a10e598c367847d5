/* Feeds a command's analysis, and has it print at the end. */
#include "cmd/analysis_sink.h"

struct analysis_sink {
	struct step_sink sink;
	struct pipeline *pipeline;
	analysis_put *put;
	analysis_finish *finish;
};

int require_input(const struct command_line *line)
{
	const char *command = line->command->name;

	if (line->operands)
		return fail(EINVAL, "'%s' takes no operand; to read '%s', put -i before it",
			    command, line->operands[0]);
	if (!line->request.files.input)
		return fail(EINVAL,
			    "'%s' needs a trace: give -i FILE, from 'bpfgraph record' or "
			    "function_graph",
			    command);
	return 0;
}

static void put_step(struct step_sink *sink, const struct step *step)
{
	struct analysis_sink *self = container_of(sink, struct analysis_sink, sink);

	self->put(self->pipeline->context, step);
	if (unlikely(step->kind == STEP_END))
		self->finish(self->pipeline->context, self->pipeline);
}

struct step_sink *analysis_sink_create(struct pipeline *pipeline, analysis_put *put,
				       analysis_finish *finish)
{
	return &NEW_WITH(struct analysis_sink, { put_step, step_sink_free }, pipeline, put, finish)
			->sink;
}
