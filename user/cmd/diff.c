/* bpfgraph diff. */
#include "cmd/commands.h"
#include "cmd/comparing.h"
#include "compare/differences.h"

static int run_diff(struct options *options)
{
	const struct compare_options *own = options->own;
	char **files = options->operands;

	if (!files || !files[1] || files[2]) {
		notice("diff compares two traces: bpfgraph diff A B");
		return STATUS_FAILURE;
	}
	if (strcmp(files[0], "-") == 0 && strcmp(files[1], "-") == 0) {
		notice("only one of the two traces can come from standard input");
		return STATUS_FAILURE;
	}

	struct paths paths = { own->keep };
	struct writer *writer = NULL;
	struct differences differences;
	int error = 0;

	for (int side = 0; side < SIDES && !error; side++) {
		/* Each file brings options of its own, which must not reach the other. */
		struct options for_file = *options;
		struct source source;

		for_file.operands = NULL;
		for_file.input = files[side];
		if (!own->keep.inlines)
			for_file.live.debug = (struct debug_options){ INLINE_OFF };
		error = source_init(&source, &for_file)	       ?:
				pipeline_check_output(&source) ?:
				compare_gather(&source, &paths, side, side ? "B" : "A", NULL);
		source_deinit(&source, error);
	}
	differences_find(&differences, &paths);
	error = error ?: writer_create(&writer, options->output, 0666);
	if (!error && own->json)
		differences_print_json(&differences, writer);
	else if (!error)
		differences_print(&differences, writer, compare_limit(own));
	error = writer_destroy(writer) ?: error;
	differences_deinit(&differences);
	paths_deinit(&paths);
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
