/* Prints what `why` says of a run's failures. */
#include "output/answer.h"

#include "base/file.h"
#include "base/text.h"
#include "model/values.h"
#include "output/json_stream.h"

#define CAUSES_LISTED 6
#define LINES_SHOWN 6
#define ARGUMENTS_WIDTH 150
#define LARGEST_SOURCE (16 << 20)

void answer_deinit(struct answer *self)
{
	array_each(cause, &self->causes) {
		array_each(level, &cause->path) {
			free(level->name);
			free(level->arguments);
			free(level->called);
		}
		array_each(line, &cause->lines) {
			free(line->function);
			free(line->file);
		}
		free(cause->path.at);
		free(cause->lines.at);
		free(cause->call);
		free(cause->task);
		strings_deinit(&cause->remarks);
	}
	free(self->causes.at);
	free(self->command);
	free(self->source_folder);
	*self = (struct answer){};
}

static void put_arguments(struct writer *writer, const char *arguments)
{
	size_t length = strlen(arguments), cut = MIN(length, ARGUMENTS_WIDTH);

	while (cut < length && (arguments[cut] & 0xc0) == 0x80)
		cut++;
	writer_format(writer, "(%.*s%s)", (int)cut, arguments, cut < length ? "..." : "");
}

static void put_call(struct writer *writer, const struct cause *cause)
{
	const char *name = errno_name(cause->error);

	writer_puts(writer, cause->call);
	put_arguments(writer, cause->path.at->arguments ?: "");
	writer_format(writer, "%s %s (%s)", cause->in_reply ? " was answered with" : " failed with",
		      name ?: "an error", strerror(cause->error));
	if (cause->count > 1)
		writer_format(writer, ", like %" PRIu64 " more", cause->count - 1);
}

static void put_line(struct writer *writer, const struct code_line *line)
{
	if (line->file)
		writer_format(writer, "%s:%u, in ", line->file, line->line);
	writer_puts(writer, line->function);
}

/* The test, and the line after it, which most often has the errno. */
static void put_source(struct writer *writer, const struct answer *answer,
		       const struct code_line *line)
{
	autofree char *path = line->file && answer->source_folder && !strstr(line->file, "..") ?
				      must_format("%s/%s", answer->source_folder, line->file) :
				      NULL;
	autofree char *text = NULL;

	if (!path || file_read(path, LARGEST_SOURCE, &text) < 0)
		return;

	char *rest = text;

	for (uint32_t number = 1; rest && number <= line->line + 1; number++) {
		char *own = strsep(&rest, "\n");

		if (number < line->line)
			continue;
		for (char *tab = own; (tab = strchr(tab, '\t'));)
			*tab = ' ';
		text_make_printable(own, strlen(own));
		writer_format(writer, "  %7u | %.*s\n", number, ARGUMENTS_WIDTH, own);
	}
}

static void put_origin(struct writer *writer, const struct answer *answer,
		       const struct cause *cause)
{
	static const char *const openings[] = {
		[AT_TEST] = "The error was probably decided at",
		[IN_FUNCTION] = "The error began in the function that is defined at",
		[AT_OR_BENEATH] = "The error began in or beneath the function that is defined at",
	};

	writer_format(writer, "\n%s%s\n",
		      cause->certain ? "The error was decided at" : openings[cause->precision],
		      cause->lines.count > 1 ? " one of these:" : "");
	for (size_t i = 0; i < MIN(cause->lines.count, LINES_SHOWN); i++) {
		writer_puts(writer, "  ");
		put_line(writer, &cause->lines.at[i]);
		writer_puts(writer, "\n");
		if (cause->precision == AT_TEST && cause->lines.count <= LINES_SHOWN / 2)
			put_source(writer, answer, &cause->lines.at[i]);
	}
	if (cause->lines.count > LINES_SHOWN)
		writer_format(writer, "  and %zu more\n", cause->lines.count - LINES_SHOWN);
	if (answer->may_ask_again && (cause->lines.count > 1 || cause->precision == AT_OR_BENEATH))
		writer_puts(
			writer,
			"If the command is safe to repeat, --again runs it again to find out.\n");
}

static void put_cause(struct writer *writer, const struct answer *answer, const struct cause *cause)
{
	put_call(writer, cause);
	writer_format(writer, "%s%s\n\n", *cause->task ? ", in " : "", cause->task);
	array_each(level, &cause->path) {
		writer_format(writer, "  %*s%s", (int)(level - cause->path.at), "", level->name);
		if (level > cause->path.at && level->arguments)
			put_arguments(writer, level->arguments);
		writer_format(writer, "%s%s%s\n", level->arguments ? "" : " (inline)",
			      level->called ? "  " : "", level->called ?: "");
	}
	put_origin(writer, answer, cause);
	array_each(remark, &cause->remarks)
		writer_format(writer, "%s\n", *remark);
}

void answer_print(struct writer *writer, const struct answer *self)
{
	const struct cause *cause = self->causes.at, *end = cause + self->causes.count;
	bool succeeded = self->command && !self->status;
	uint64_t rest = self->others;
	size_t listed = 0;

	if (self->command && self->status >= 0)
		writer_format(writer,
			      succeeded ? "%s succeeded.\n" : "%s failed, with status %d.\n",
			      self->command, self->status);
	if (cause < end && !succeeded && (!cause->on_purpose || !self->command))
		put_cause(writer, self, cause++);
	else if (!succeeded)
		writer_puts(
			writer,
			cause < end ?
				"No call failed but for those that programs fail on purpose.\n" :
				"No call failed.\n");
	for (bool in_full = cause > self->causes.at; cause < end; cause++) {
		if (listed == CAUSES_LISTED || (cause->on_purpose && in_full)) {
			rest += cause->count;
			continue;
		}
		writer_puts(writer, listed++ ? "  " : "\nAlong the way:\n  ");
		put_call(writer, cause);
		writer_puts(writer, cause->lines.count == 1 && cause->precision == AT_TEST ?
					    "; " :
					    "; from ");
		if (cause->lines.count == 1 && cause->precision == AT_TEST)
			put_line(writer, cause->lines.at);
		else
			writer_puts(writer, cause->path.at[cause->path.count - 1].name);
		writer_puts(writer, "\n");
	}
	if (rest)
		writer_format(writer,
			      "\n%" PRIu64
			      " more call%s failed, most likely on purpose; --json lists them.\n",
			      rest, rest == 1 ? "" : "s");
	if (self->lost_calls)
		writer_puts(writer, "Calls were lost, so a failure may be missing.\n");
}

static void put_json_line(struct writer *writer, const char *before, const struct code_line *line)
{
	writer_puts(writer, before);
	json_put_string(writer, "{\"function\":", line->function);
	if (line->file) {
		json_put_string(writer, JSON_KEY("file"), line->file);
		json_put_number(writer, JSON_KEY("line"), line->line);
	} else {
		writer_puts(writer, JSON_KEY("file") "null" JSON_KEY("line") "null");
	}
}

static void put_json_cause(struct writer *writer, const struct cause *cause)
{
	json_put_string(writer, "{\"call\":", cause->call);
	json_put_number(writer, JSON_KEY("errno"), cause->error);
	json_put_number(writer, JSON_KEY("count"), cause->count);
	json_put_string(writer, JSON_KEY("args"), cause->path.at->arguments ?: "");
	array_each(level, &cause->path)
		json_put_string(writer, level == cause->path.at ? JSON_KEY("path") "[" : ",",
				level->name);
	put_json_line(writer, "]" JSON_KEY("origin"), cause->lines.at);
	writer_format(writer, JSON_KEY("certain") "%s" JSON_KEY("candidates") "[",
		      cause->certain ? "true" : "false");
	for (size_t i = 0; cause->precision == AT_TEST && i < cause->lines.count; i++) {
		put_json_line(writer, i ? "," : "", &cause->lines.at[i]);
		writer_puts(writer, "}");
	}
	writer_puts(writer, "]}" JSON_KEY("remarks") "[");
	array_each(remark, &cause->remarks)
		json_put_string(writer, remark == cause->remarks.at ? "" : ",", *remark);
	writer_puts(writer, "]}");
}

void answer_print_json(struct writer *writer, const struct answer *self)
{
	writer_puts(writer, "{\"failures\":[");
	array_each(cause, &self->causes) {
		writer_puts(writer, cause == self->causes.at ? "\n" : ",\n");
		put_json_cause(writer, cause);
	}
	writer_format(writer, "\n]" JSON_KEY("lost_calls") "%s",
		      self->lost_calls ? "true" : "false");
	if (self->command && self->status >= 0)
		json_put_number(writer, JSON_KEY("status"), self->status);
	writer_puts(writer, "}\n");
}
