/* Splits text into lines, learns from the first ones how it is laid out, and feeds the stacks. */
#include "text/text_reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "text/stacks.h"

/* The survey reads this far, or as far as it must to find a call. */
#define SURVEY_BYTES (1 << 20)
#define FIRST_CALL_LIMIT (16 << 20)
#define SURVEY_CALLS 2000
#define PIPE_PATIENCE_MS 200
#define QUOTED_LENGTH 60
#define PROGRESS_LINES 65536

struct text_reader {
	struct reader *input;
	struct text_stacks stacks;
	char separator; /* of lines */
	bool has_columns;
	uint64_t number; /* of the current line */
	uint64_t unknown;
	uint64_t first_unknown;
	char unknown_text[QUOTED_LENGTH + 1];
	ARRAY(char) text;
};

/* What the first lines show. */
struct survey {
	struct trace_info *info;
	size_t calls;
	size_t sized_sites;
	size_t indented, not_indented; /* of the lines that follow an opener */
	uint32_t least_indent;
	struct line previous;
};

/* Finds the line that begins `from` bytes into what is available.  Returns 1, or 0 if there is none
 * yet. */
static int find_line(struct text_reader *self, size_t from, bool may_wait, size_t *length)
{
	struct reader *input = self->input;

	for (;;) {
		size_t held = reader_available(input) - from, reach = MIN(held, LINE_LIMIT + 2);
		const char *start = input->at + from;
		const char *end = memchr(start, self->separator, reach);

		*length = end ? (size_t)(end - start) : held;
		if (*length > LINE_LIMIT)
			return fail(E2BIG,
				    "line %" PRIu64 " of '%s' is over %d bytes long, so this is "
				    "not function_graph text",
				    self->number + 1, input->name, LINE_LIMIT);
		if (end)
			return 1;
		if (!may_wait && reader_is_idle(input, PIPE_PATIENCE_MS))
			return 0;
		if (!reader_more(input))
			return input->error ?: held > 0;
	}
}

/* The copy holds until the next call. */
static char *cleaned(struct text_reader *self, const char *start, size_t length)
{
	array_reserve(&self->text, CLEAN_LINE_SIZE(length));
	line_clean(self->text.at, start, length);
	return self->text.at;
}

static int survey_call(struct text_reader *self, struct survey *survey, const struct line *line)
{
	struct trace_info *info = survey->info;
	struct graph_columns *columns = &info->columns;
	const struct line *previous = &survey->previous;
	const struct call_site *site;

	/* Words in a mail above the trace can look like a line without columns. */
	if (!survey->calls++ || !(columns->cpu || columns->task || columns->duration))
		*columns = line->columns;
	/* A paste often loses the blanks before its first line. */
	columns->cpu_digits = MAX(columns->cpu_digits, line->columns.cpu_digits);
	survey->least_indent = MIN(survey->least_indent, line->indent);
	info->cpus = MAX(info->cpus, line->at.cpu + 1U);
	info->has_args |= line->text != NULL;
	info->has_retvals |= line->retval != NULL;
	if (previous->kind == LINE_OPEN && line->kind != LINE_CLOSE &&
	    previous->at.cpu == line->at.cpu && previous->at.task.tid == line->at.task.tid)
		++*(line->indent > previous->indent ? &survey->indented : &survey->not_indented);
	survey->sized_sites += line->size != 0;
	return text_site(&self->stacks.sites, line, NULL, NULL, &site);
}

static int survey_lines(struct text_reader *self, struct survey *survey)
{
	size_t from = 0, length;
	int found = 0;

	while (from < (survey->calls ? SURVEY_BYTES : FIRST_CALL_LIMIT) &&
	       from <= reader_available(self->input) &&
	       (found = find_line(self, from, !survey->calls, &length)) > 0) {
		const char *start = self->input->at + from;
		struct line line;

		self->number++;
		from += length + 1;
		if (survey->calls >= SURVEY_CALLS && !memmem(start, length, "=>", 2))
			continue;
		line_parse(cleaned(self, start, length), &line);
		if (line.kind == LINE_BANNER) {
			text_stacks_foresee(&self->stacks, line.at.cpu, &line.old_task);
			survey->info->has_tasks = true;
		}

		/* A brace with no column before it could be from anywhere. */
		bool telling = line_is_call(&line) && (line.kind != LINE_CLOSE || survey->calls ||
						       line.columns.cpu || line.columns.duration);
		int error = telling ? survey_call(self, survey, &line) : 0;

		if (error)
			return error;
		survey->previous = line;
	}
	self->number = 0;
	return MIN(found, 0);
}

static int refuse_other_formats(struct reader *input)
{
	static const struct {
		const char *magic, *what;
	} formats[] = {
		{ "\xff\xfe", "is UTF-16; convert it with iconv -f UTF-16 -t UTF-8" },
		{ "\xfe\xff", "is UTF-16; convert it with iconv -f UTF-16 -t UTF-8" },
		{ "\x1f\x8b", "is compressed; use zcat FILE | bpfgraph -i -" },
		{ "\x28\xb5\x2f\xfd", "is compressed; use zstdcat FILE | bpfgraph -i -" },
		{ "\x17\x08\x44tracing",
		  "is a trace.dat; use trace-cmd report FILE | bpfgraph -i -" },
		{ "PERFILE2", "is a perf.data; we read the text that perf ftrace prints" },
		{ "# tracer: function\n",
		  "comes from the function tracer, which has no graph; use function_graph" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t length = strlen(formats[i].magic);

		if (reader_available(input) >= length &&
		    memcmp(input->at, formats[i].magic, length) == 0)
			return fail(EINVAL, "'%s' %s", input->name, formats[i].what);
	}
	return 0;
}

int text_reader_create(struct text_reader **out, struct reader *input, struct code *code,
		       struct debug_info *debug_info, struct trace_info *info)
{
	struct text_reader *self = *out = NEW(struct text_reader);
	struct survey survey = { .info = info, .least_indent = UINT32_MAX };
	size_t held = reader_available(input);

	self->input = input;
	self->separator = memchr(input->at, '\r', held) && !memchr(input->at, '\n', held) &&
					  !reader_is_idle(input, 0) ?
				  '\r' :
				  '\n';
	self->stacks.sites = (struct text_sites){ code, debug_info };
	*info = (struct trace_info){ .is_text = true };

	int error = refuse_other_formats(input) ?: survey_lines(self, &survey);
	const struct graph_columns *columns = &info->columns;

	if (error)
		return error;
	if (!survey.calls)
		return fail(ENODATA,
			    "'%s' has no call in it; it should be a recording, or text from the "
			    "function_graph tracer",
			    input->name);
	if (debug_info->kernel && !survey.sized_sites)
		notice("'%s' has no return addresses, so -k can add no inline frames; trace with "
		       "retaddr",
		       input->name);
	self->stacks.by_braces = survey.not_indented > survey.indented;
	if (self->stacks.by_braces)
		notice("the indentation of '%s' has been squeezed out, so its calls are matched by "
		       "their braces alone",
		       input->name);
	self->has_columns = columns->cpu || columns->task || columns->duration;
	if (!self->has_columns && !columns->flags)
		self->stacks.margin = survey.least_indent;
	info->has_times = columns->abstime || columns->reltime;
	info->has_tasks |= columns->task;
	return 0;
}

void text_reader_destroy(struct text_reader *self)
{
	if (!self)
		return;
	text_stacks_deinit(&self->stacks);
	free(self->text.at);
	free(self);
}

static int take_line(struct text_reader *self, size_t length)
{
	const char *start = self->input->at;
	struct line line;

	self->number++;
	self->input->at += MIN(length + 1, reader_available(self->input));
	line_parse(cleaned(self, start, length), &line);
	/* A stray brace in a mail or a shell session is not one of the trace's. */
	if (line.kind != LINE_UNKNOWN &&
	    (!self->has_columns || line.columns.cpu || line.columns.duration || line.columns.task ||
	     line.kind == LINE_FILLER || line.kind == LINE_LOST)) {
		int error = text_stacks_put(&self->stacks, &line);

		if (error == -E2BIG)
			notice("line %" PRIu64 " of '%s' is over %d levels deep, far more than a "
			       "kernel's stack holds",
			       self->number, self->input->name, EVENT_MAX_DEPTH);
		return error;
	}
	if (!self->unknown++) {
		const char *text = cleaned(self, start, length);

		self->first_unknown = self->number;
		snprintf(self->unknown_text, sizeof(self->unknown_text), "%.*s", QUOTED_LENGTH,
			 text + strspn(text, " "));
	}
	return 0;
}

int text_reader_run(struct text_reader *self, struct event_sink *out, const int *stop)
{
	int found = 0;

	self->stacks.out = out;
	for (size_t length; !*stop && found >= 0;) {
		found = find_line(self, 0, false, &length);
		if (!found && !self->input->ended) {
			/* trace_pipe has gone quiet, so show what there is. */
			out->put(out, &(struct event){ .kind = EVENT_TICK, .at.time = UINT64_MAX });
			found = find_line(self, 0, true, &length);
		}
		if (found <= 0)
			break;
		found = take_line(self, length);
		if (self->number % PROGRESS_LINES == 0)
			reader_show_progress(self->input);
	}
	progress_end();
	out->put(out, &(struct event){ .kind = EVENT_END, .at.time = self->stacks.last_time });
	if (self->unknown)
		notice("%" PRIu64 " line%s of '%s' %s not understood; the first is line %" PRIu64
		       ": %s",
		       self->unknown, self->unknown == 1 ? "" : "s", self->input->name,
		       self->unknown == 1 ? "was" : "were", self->first_unknown,
		       self->unknown_text);
	return MIN(found, 0);
}
