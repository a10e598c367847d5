/* Reads a command's input a second time, for the browser. */
#include "cmd/reread.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/reader.h"
#include "cmd/pipeline.h"

static bool is_stdin(const struct options *options)
{
	return strcmp(options->input, "-") == 0;
}

/* Makes standard input a file with all that `name` gives. */
static int copy_to_stdin(const char *name)
{
	const char *folder = getenv("TMPDIR") ?: "/tmp";
	autofree char *path = must_format("%s/bpfgraph-XXXXXX", folder);
	autoclose int copy = mkostemp(path, O_CLOEXEC);
	cleanup(reader_deinit) struct reader input = {};

	if (copy < 0 || unlink(path) < 0)
		return fail_errno(errno, "set TMPDIR or use --stdio: cannot make a file in '%s'",
				  folder);

	int error = reader_init(&input, name);

	for (; !error && reader_more(&input); input.at = input.end) {
		reader_show_progress(&input);
		error = file_write(copy, input.at, reader_available(&input));
		if (error)
			fail_errno(error,
				   "set TMPDIR or use --stdio: cannot keep the trace in '%s'",
				   folder);
	}
	progress_end();
	if (!error && (lseek(copy, 0, SEEK_SET) < 0 || dup2(copy, STDIN_FILENO) < 0))
		return fail_errno(errno, "cannot read '%s'", input.name);
	return error ?: input.error;
}

static int replay(struct options *options, struct step_sink *sink, const int *stop)
{
	struct root_totals roots = {};
	struct source source;
	int error = source_init(&source, options);
	struct reconstructor *reconstructor = pipeline_assemble(options, sink, &roots);

	if (!error)
		error = source_run(&source, reconstructor_input(reconstructor), stop);
	reconstructor_destroy(reconstructor);
	source_deinit(&source, error);
	return error;
}

/* The first reading gave the notices, and now they would land on the browser's screen. */
static int read_again(struct rereader *rereader, struct step_sink *sink, bool values,
		      const int *stop)
{
	struct options options = container_of(rereader, struct input_rereader, rereader)->options;
	autoclose int messages = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	autoclose int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	options.live.debug.lines = true;
	options.values.args |= values;
	options.values.retval |= values;
	if (is_stdin(&options))
		lseek(STDIN_FILENO, 0, SEEK_SET);
	dup2(nowhere, STDERR_FILENO);

	int error = replay(&options, sink, stop);

	progress_end();
	dup2(messages, STDERR_FILENO);
	return error;
}

int input_rereader_init(struct input_rereader *self, struct options *options)
{
	const char *name = options->input;
	struct stat status;

	*self = (struct input_rereader){ { read_again }, *options };
	/* The source says what is wrong with a name. */
	if (!is_stdin(options) && (stat(name, &status) < 0 || !S_ISFIFO(status.st_mode)))
		return 0;
	options->input = self->options.input = "-";
	return copy_to_stdin(name);
}
