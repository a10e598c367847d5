/* bpfgraph diff. */
#include "base/claims.h"
#include "cmd/commands.h"
#include "cmd/comparing.h"
#include "output/differences_table.h"

static int run_diff(const struct command_line *line)
{
	const struct compare_options *own = line->own;
	char **files = line->operands;

	if (!files || !files[1] || files[2]) {
		notice("diff compares two traces: bpfgraph diff A B");
		return STATUS_FAILURE;
	}
	if (strcmp(files[0], "-") == 0 && strcmp(files[1], "-") == 0) {
		notice("only one of the two traces can come from standard input");
		return STATUS_FAILURE;
	}

	struct comparison comparison = { own->keep, .allows_for_loss = true };
	struct writer *writer = NULL;
	struct differences differences;
	int error = claim_input(files[0]) ?: claim_input(files[1]);

	error = error ?: writer_create(&writer, line->request.files.output, 0666);

	for (int side = 0; side < SIDES && !error; side++) {
		struct request request = line->request;
		struct pipeline pipeline;

		request.files.input = files[side];
		if (!own->keep.inlines)
			request.view.debug = (struct debug_options){ INLINE_OFF };
		error = pipeline_open(&pipeline, &request) ?:
				compare_gather(&pipeline, &comparison, side, side ? "B" : "A",
					       NULL);
		pipeline_close(&pipeline, error);
	}
	differences_find(&differences, &comparison);
	if (!error && own->json)
		differences_print_json(&differences, writer);
	else if (!error)
		differences_print(&differences, writer, compare_limit(own));
	error = writer_destroy(writer) ?: error;
	differences_deinit(&differences);
	comparison_deinit(&comparison);
	return error ? STATUS_FAILURE : calls_differ(&differences) ? STATUS_DIFFERENT : 0;
}

static const struct option_spec diff_options[] = {
	OPTION_HEADING("Comparing"),
	COMPARE_OPTIONS,
	OPTION_FLAG("json", 0, 0, offsetof(struct compare_options, json),
		    "print every difference as JSON"),
	{},
};

const struct subcommand diff_command = {
	.name = "diff",
	.usage = "diff [OPTION]... A B",
	.summary = "Compare two traces by call path",
	.groups = OPTIONS_DWARF | OPTIONS_FILTER,
	.run = run_diff,
	.own_options = diff_options,
	.own_size = sizeof(struct compare_options),
};
