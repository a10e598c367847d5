/* Splits text into lines, learns from the first ones how it is laid out, and feeds the stacks. */
#include "fgraph_text/text_reader.h"

#include "base/log.h"
#include "fgraph_text/clean.h"
#include "fgraph_text/line_parser.h"
#include "fgraph_text/log_prefix.h"
#include "fgraph_text/other_formats.h"
#include "fgraph_text/stacks.h"

/* The survey reads this far, or as far as it must to find a call. */
#define SURVEY_BYTES (1 << 20)
#define FIRST_CALL_LIMIT (16 << 20)
#define SURVEY_CALLS 2000
#define PIPE_IDLE_MS 200
#define QUOTED_LENGTH 60
#define PROGRESS_LINES 65536
#define LINES_PER_READ 64

struct text_reader {
	struct source source;
	struct debug_info debug_info;
	struct reader *input;
	struct text_stacks stacks;
	char separator; /* of lines */
	bool has_columns;
	bool is_log; /* the kernel's, with the trace among its messages */
	bool log_has_gap; /* messages have gone missing since the latest call */
	uint64_t number; /* of the current line */
	uint64_t unknown;
	uint64_t first_unknown;
	uint64_t first_misaligned;
	char unknown_text[QUOTED_LENGTH + 1];
	ARRAY(char) text;
};

/* What the first lines show. */
struct survey {
	struct trace_info *info;
	size_t calls;
	size_t sized_sites;
	struct indent_survey indents;
};

/* Finds the line that begins `from` bytes ahead. Returns 1, or 0 if there is none yet. */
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
		if (!may_wait && reader_is_idle(input, PIPE_IDLE_MS))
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

static bool has_columns(const struct graph_columns *columns)
{
	return columns->cpu || columns->task || columns->duration;
}

static int survey_call(struct text_reader *self, struct survey *survey, const struct line *line)
{
	struct trace_info *info = survey->info;
	struct graph_columns *columns = &info->columns;
	const struct call_site *site;

	/* Words in a mail above the trace can look like a line without columns. */
	if (!has_columns(columns) && has_columns(&line->columns))
		indent_survey_deinit(&survey->indents);
	if (!survey->calls++ || !has_columns(columns))
		*columns = line->columns;
	if (has_columns(columns) == has_columns(&line->columns))
		indent_survey_put(&survey->indents, line);
	/* A paste often loses the blanks before its first line. */
	columns->cpu_digits = MAX(columns->cpu_digits, line->columns.cpu_digits);
	info->cpus = MAX(info->cpus, line->at.cpu + 1U);
	info->supplies |= (line->text ? HAS_ARGS : 0) | (line->retval ? HAS_RETVALS : 0);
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
		if (survey->calls >= SURVEY_CALLS &&
		    !(memchr(start, '>', length) && memmem(start, length, "=>", 2)))
			continue;

		char *text = cleaned(self, start, length), *message = skip_log_prefix(text);

		line_parse(message, &line);
		self->is_log |= message != text && (line_is_call(&line) || line.kind == LINE_DUMP);
		if (line.kind == LINE_BANNER || line.kind == LINE_LOST)
			indent_survey_put(&survey->indents, &line);
		if (line.kind == LINE_BANNER) {
			text_stacks_set_first_task(&self->stacks, line.at.cpu, &line.old_task);
			survey->info->supplies |= HAS_TASKS;
		}

		/* A brace with no column before it could be from anywhere. */
		bool is_call = line_is_call(&line) && (line.kind != LINE_CLOSE || survey->calls ||
						       line.columns.cpu || line.columns.duration);
		int error = is_call ? survey_call(self, survey, &line) : 0;

		if (error)
			return error;
	}
	self->number = 0;
	return MIN(found, 0);
}

static struct text_reader *reader_of(struct source *source)
{
	return container_of(source, struct text_reader, source);
}

/* Looks at the start of the text. DWARF is used only under -k. */
static int prepare(struct source *source, const struct view *view, unsigned int needs)
{
	struct text_reader *self = reader_of(source);
	struct reader *input = self->input;
	struct debug_info *debug_info = &self->debug_info;
	struct trace_info *info = &source->info;
	struct survey survey = { .info = info };
	size_t held = reader_available(input);

	if (view->debug.mode == INLINE_REQUIRED && !view->debug.vmlinux)
		return fail(EINVAL, "text does not say which kernel it comes from; name its "
				    "vmlinux with -k");
	self->separator = memchr(input->at, '\r', held) && !memchr(input->at, '\n', held) &&
					  !reader_is_idle(input, 0) ?
				  '\r' :
				  '\n';

	int error = view->debug.vmlinux ? debug_info_init(debug_info, &view->debug,
							  self->stacks.sites.code, NULL, "") :
					  0;

	error = error ?: refuse_other_formats(input) ?: survey_lines(self, &survey);

	const struct graph_columns *columns = &info->columns;
	struct indentation *indentation = &self->stacks.indentation;

	self->has_columns = has_columns(columns);
	*indentation = indent_survey_conclude(&survey.indents, self->has_columns || columns->flags);
	indent_survey_deinit(&survey.indents);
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
	if (!indentation->width)
		notice("the indentation of '%s' %s, so its calls are matched by their braces alone",
		       input->name, indentation->uneven ? "is uneven" : "has been squeezed out");
	info->supplies |= (columns->abstime || columns->reltime ? HAS_TIMES : 0) |
			  (columns->duration ? HAS_DURATIONS : 0) | (columns->cpu ? HAS_CPUS : 0) |
			  (columns->task ? HAS_TASKS : 0) | (columns->flags ? HAS_FLAGS : 0);
	return 0;
}

static int destroy(struct source *source)
{
	struct text_reader *self = reader_of(source);

	text_stacks_deinit(&self->stacks);
	debug_info_deinit(&self->debug_info);
	free(self->text.at);
	free(self);
	return 0;
}

/* A stray brace in a mail, a log or a shell session is not one of the trace's. */
static bool is_understood(const struct text_reader *self, const struct line *line)
{
	if (line->kind == LINE_UNKNOWN)
		return false;
	return !self->has_columns || has_columns(&line->columns) || line->trace_cmd ||
	       line->kind == LINE_FILLER || line->kind == LINE_LOST || line->kind == LINE_DUMP;
}

/* Messages that the log lost are a gap in the trace only if calls of the same dump follow. */
static void follow_log(struct text_reader *self, const struct line *line)
{
	if (self->log_has_gap && line_is_call(line))
		text_stacks_put(&self->stacks, &(struct line){ .kind = LINE_LOST,
							       .at.cpu = UNKNOWN_CPU,
							       .lost_events = UNKNOWN_COUNT });
	self->log_has_gap &= !line_is_call(line) && line->kind != LINE_DUMP;
}

static int take_line(struct text_reader *self, size_t length)
{
	const char *start = self->input->at;
	char *text = cleaned(self, start, length);
	char *message = self->is_log ? skip_log_prefix(text) : text;
	bool logged = message != text;
	struct line line;

	self->number++;
	self->input->at += MIN(length + 1, reader_available(self->input));
	line_parse(message, &line);
	if (is_understood(self, &line)) {
		follow_log(self, &line);

		int error = text_stacks_put(&self->stacks, &line);

		if (self->stacks.misaligned && !self->first_misaligned)
			self->first_misaligned = self->number;
		if (error == -E2BIG)
			notice("line %" PRIu64 " of '%s' is over %d levels deep, far more than a "
			       "kernel's stack holds",
			       self->number, self->input->name, EVENT_MAX_DEPTH);
		return error;
	}
	text = cleaned(self, start, length);
	if (log_lost_messages(text)) {
		self->log_has_gap = true;
		return 0;
	}
	/* The kernel's other messages were never part of the trace. */
	if (logged && !has_columns(&line.columns))
		return 0;
	if (!self->unknown++) {
		self->first_unknown = self->number;
		snprintf(self->unknown_text, sizeof(self->unknown_text), "%.*s", QUOTED_LENGTH,
			 text + strspn(text, " "));
	}
	return 0;
}

static int read_line(struct text_reader *self, struct event_sink *out)
{
	size_t length;
	int found = find_line(self, 0, false, &length);

	if (!found && !self->input->ended) {
		/* trace_pipe has gone quiet, so show what there is. */
		out->put(out, &(struct event){ .kind = EVENT_TICK, .at.time = UINT64_MAX });
		found = find_line(self, 0, true, &length);
	}
	if (found <= 0)
		return found;
	if ((self->number + 1) % PROGRESS_LINES == 0)
		reader_show_progress(self->input);
	found = take_line(self, length);
	return found < 0 ? found : 1;
}

/* Goes on only while the next line is sure to be at hand, so that a stop never waits for input. */
static int read_lines(struct source *source, struct event_sink *out)
{
	struct text_reader *self = reader_of(source);
	int more;

	self->stacks.out = out;
	do
		more = read_line(self, out);
	while (more > 0 && self->number % LINES_PER_READ &&
	       reader_available(self->input) > LINE_LIMIT);
	return more;
}

static int finish(struct source *source, struct event_sink *out, int error, bool stopped)
{
	struct text_reader *self = reader_of(source);

	self->stacks.out = out;
	progress_end();
	text_stacks_finish(&self->stacks);
	if (self->first_misaligned)
		notice("the indentation of '%s' fits no level in %" PRIu64 " line%s, first in line "
		       "%" PRIu64 ", so braces place the calls there",
		       self->input->name, self->stacks.misaligned,
		       self->stacks.misaligned == 1 ? "" : "s", self->first_misaligned);
	if (self->unknown)
		notice("%" PRIu64 " line%s of '%s' %s not understood; the first is line %" PRIu64
		       ": %s",
		       self->unknown, self->unknown == 1 ? "" : "s", self->input->name,
		       self->unknown == 1 ? "was" : "were", self->first_unknown,
		       self->unknown_text);
	return error;
}

int text_reader_create(struct source **out, struct reader *input, const struct view *asked,
		       struct code *code)
{
	struct text_reader *self = NEW(struct text_reader);

	self->source = (struct source){
		.prepare = prepare, .read = read_lines, .finish = finish, .destroy = destroy
	};
	self->source.info.is_text = true;
	/* Show all that the text has. Under -k, source lines are DWARF's and must be asked for. */
	self->source.info.view = (struct view){
		.values = { .args = true, .retval = true },
		.retaddr = true,
		.full_source_path = !asked->srcline && !asked->debug.vmlinux,
	};
	self->input = input;
	self->stacks.sites = (struct text_sites){ code, &self->debug_info };
	*out = &self->source;
	return 0;
}
