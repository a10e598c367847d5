/* Makes a call tree of a command's input. */
#include "cmd/tree_sink.h"

struct tree_sink {
	struct step_sink sink;
	struct pipeline *pipeline;
	struct call_tree *tree;
	void (*done)(struct pipeline *pipeline);
};

int require_input(const struct options *options, const char *command)
{
	if (options->operands)
		return fail(EINVAL, "'%s' takes no operand; to read '%s', put -i before it",
			    command, options->operands[0]);
	if (!options->input)
		return fail(EINVAL,
			    "'%s' needs a trace: give -i FILE, from 'bpfgraph record' or "
			    "function_graph",
			    command);
	return 0;
}

static void put_step(struct step_sink *sink, const struct step *step)
{
	struct tree_sink *self = container_of(sink, struct tree_sink, sink);

	call_tree_put(self->tree, step);
	if (step->kind != STEP_END)
		return;
	coverage_add_totals(&self->tree->coverage, self->pipeline->totals);
	if (self->done)
		self->done(self->pipeline);
}

static void destroy(struct step_sink *sink)
{
	free(container_of(sink, struct tree_sink, sink));
}

struct step_sink *tree_sink_create(struct pipeline *pipeline, struct call_tree *tree,
				   void (*done)(struct pipeline *pipeline))
{
	struct tree_sink *self = NEW(struct tree_sink);

	*self = (struct tree_sink){ { put_step, destroy }, pipeline, tree, done };
	pipeline->skips_values = true;
	return &self->sink;
}
