/* Reads a command's input a second time, for the browser. */
#include "pipeline/reread.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/reader.h"
#include "pipeline/pipeline.h"

static bool is_stdin(const struct request *request)
{
	return strcmp(request->files.input, "-") == 0;
}

/* Makes standard input a file with all that `name` gives. */
static int copy_to_stdin(const char *name)
{
	cleanup(reader_deinit) struct reader input = {};
	int error = reader_init(&input, name);

	if (!error &&
	    (!reader_seek(&input, reader_offset(&input)) || dup2(input.fd, STDIN_FILENO) < 0))
		return input.error ?: fail_errno(errno, "cannot read '%s'", input.name);
	return error;
}

/* The first reading gave the notices, and now they would land on the browser's screen. */
static int read_again(struct rereader *rereader, struct step_sink *sink, bool values, int *stop)
{
	struct input_rereader *self = container_of(rereader, struct input_rereader, rereader);
	struct request request = self->request;
	struct pipeline pipeline;
	autoclose int messages = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	autoclose int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	request.shown = SHOWS_VALUES;
	request.keeps_wrappers = true;
	request.view.debug.lines = true;
	request.view.values.args |= values;
	request.view.values.retval |= values;
	if (is_stdin(&request))
		lseek(STDIN_FILENO, self->start, SEEK_SET);
	dup2(nowhere, STDERR_FILENO);

	int error = pipeline_open(&pipeline, &request);

	rereader->style = pipeline.view.values;
	if (error)
		step_sink_destroy(sink);
	else
		error = pipeline_send_steps(&pipeline, sink, stop);
	pipeline_close(&pipeline, error);

	progress_end();
	dup2(messages, STDERR_FILENO);
	return error;
}

int input_rereader_init(struct input_rereader *self, const struct request *request)
{
	const char *name = request->files.input;
	struct stat status;

	*self = (struct input_rereader){ { .read = read_again }, *request };
	/* The source says what is wrong with a name. */
	if (!is_stdin(request) && (stat(name, &status) < 0 || !S_ISFIFO(status.st_mode)))
		return 0;
	self->request.files.input = "-";

	int error = copy_to_stdin(name);

	self->start = lseek(STDIN_FILENO, 0, SEEK_CUR);
	return error;
}
