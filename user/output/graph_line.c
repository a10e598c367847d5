/* Formats steps as the lines of function_graph. */
#include "output/graph_line.h"

#include "analysis/naming.h"
#include "model/columns.h"

#define MAX_INDENT 8192
#define USUAL_INDENT 64 /* blanks of a constant length compile to a few stores */
/* Columns, indent, arguments, and a comment with a name, a site, two source lines and a label. */
#define LINE_SIZE                                                                         \
	(MAX_INDENT + 3 * ARGS_TEXT_SIZE + 4 * FUNCTION_NAME_MAX + 3 * SOURCE_LINE_SIZE + \
	 4 * CGROUP_LABEL_SIZE)

#define RULE " ------------------------------------------\n"
#define BEGIN_COMMENT " /*"
#define DIM "\033[2m"
#define RED "\033[31m"
#define BOLD_RED "\033[1;31m"
#define PLAIN "\033[m"

void graph_lines_init(struct graph_lines *lines, struct writer *writer,
		      const struct graph_style *style)
{
	const struct graph_columns *shown = &style->columns;

	*lines = (struct graph_lines){
		.writer = writer,
		.style = *style,
		.usual_columns = shown->cpu && shown->duration && !shown->abstime &&
				 !shown->reltime && !shown->task && !shown->flags,
		.annotates = style->retaddr || style->srcline || style->containers,
	};
}

void graph_lines_deinit(struct graph_lines *lines)
{
	array_each(cpu, &lines->cpus)
		free(cpu->opened.at);
	free(lines->cpus.at);
}

static void put_flags_legend(const struct graph_lines *lines)
{
	static const char *const legend[] = {
		"  _-----=> irqs-off        ", " / _----=> need-resched    ",
		"| / _---=> hardirq/softirq ", "|| / _--=> preempt-depth   ",
		"||| /                      ",
	};
	const struct graph_style *style = &lines->style;
	int indent = 16 * (style->columns.abstime + style->columns.reltime) +
		     4 * style->columns.cpu + 17 * style->columns.task;

	for (size_t i = 0; i < ARRAY_SIZE(legend); i++)
		writer_format(lines->writer, "#%*s%s\n", indent, "", legend[i]);
}

void graph_put_header(struct graph_lines *lines)
{
	const struct graph_style *style = &lines->style;
	const struct {
		bool shown;
		const char *title[2];
	} columns[] = {
		{ style->columns.abstime, { "     TIME       ", "      |         " } },
		{ style->columns.reltime, { "   REL TIME     ", "      |         " } },
		{ style->columns.cpu, { " CPU", " |  " } },
		{ style->columns.task, { "  TASK/PID       ", "   |    |        " } },
		{ style->columns.flags, { "||||   ", "||||   " } },
		{ style->columns.duration, { "  DURATION   ", "   |   |      " } },
		{ true, { "               FUNCTION CALLS\n", "               |   |   |   |\n" } },
	};

	writer_puts(lines->writer, "# tracer: function_graph\n#\n");
	if (style->columns.flags)
		put_flags_legend(lines);
	for (int row = 0; row < 2; row++) {
		writer_puts(lines->writer, "#");
		for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
			if (columns[i].shown)
				writer_puts(lines->writer, columns[i].title[row]);
		}
	}
}

static char *put_cpu(char *out, const struct cpu_memory *cpu)
{
	memcpy(out, cpu->column, sizeof(cpu->column));
	return out + cpu->column_length;
}

/* Before a CPU's first line, and the first of each other task there. */
static out_of_line char *switch_task(char *out, const struct graph_style *style,
				     struct cpu_memory *cpu, const struct moment *at)
{
	if (!cpu->column_length) {
		char *end = put_literal(cpu->column, " ");

		end = put_literal(put_decimal(end, at->cpu, MIN(style->columns.cpu_digits, 5), ' '),
				  ") ");
		cpu->column_length = end - cpu->column;
		return out;
	}
	out = put_cpu(put_literal(out, RULE), cpu);
	out = put_task(put_literal(put_task(out, &cpu->task), " => "), &at->task);
	return put_literal(out, "\n" RULE "\n");
}

static in_line char *put_duration_column(char *out, const struct step *close)
{
	if (!close || !close->timed)
		return put_literal(out, "              |  ");
	return put_literal(put_duration(out, close->duration, !(close->written & WRITTEN_UNMARKED)),
			   "|  ");
}

static out_of_line char *put_columns(char *out, const struct graph_columns *shown,
				     const struct cpu_memory *cpu, const struct moment *at,
				     const struct step *close)
{
	if (shown->abstime)
		out = put_literal(put_timestamp(out, at->time), " |  ");
	if (shown->reltime)
		out = put_literal(put_decimal(out, at->time / NS_PER_US, 9, ' '), " us |  ");
	if (shown->cpu)
		out = put_cpu(out, cpu);
	if (shown->task)
		out = put_literal(put_task(out, &at->task), " | ");
	if (shown->flags) {
		out = stpcpy(put_literal(out, " "), at->flags[0] ? at->flags : ".....");
		out = put_literal(out, " | ");
	}
	return shown->duration ? put_duration_column(out, close) : out;
}

static in_line char *put_indent(char *out, size_t depth)
{
	if (unlikely(2 * depth > USUAL_INDENT))
		return put_blanks(out, MIN(2 * depth, MAX_INDENT));
	put_blanks(out, USUAL_INDENT);
	return out + 2 * depth;
}

/* Writes all that comes before the body. `close` gives the duration, if there is one. */
static in_line char *begin_line(struct graph_lines *lines, const struct step *step,
				const struct step *close)
{
	const struct graph_style *style = &lines->style;
	const struct moment *at = &step->at;
	struct cpu_memory *cpu = array_item(&lines->cpus, at->cpu);
	char *out = writer_reserve(lines->writer, LINE_SIZE);

	if (unlikely(!cpu->column_length || cpu->task.tid != at->task.tid))
		out = switch_task(out, style, cpu, at);
	cpu->task = at->task;
	out = lines->usual_columns ? put_duration_column(put_cpu(out, cpu), close) :
				     put_columns(out, &style->columns, cpu, at, close);
	if (!(step->written & WRITTEN_FLUSH_LEFT))
		out = put_indent(out, step->depth);
	if (!style->colour)
		return out;
	if (close && close->error)
		return close->origin ? put_literal(out, BOLD_RED) : put_literal(out, RED);
	return step->frame != FRAME_CALL ? put_literal(out, DIM) : out;
}

static void end_line(struct graph_lines *lines, char *out)
{
	if (lines->style.colour)
		out = put_literal(out, PLAIN);
	*out++ = '\n';
	lines->writer->at = out;
}

static char *put_name(char *out, const struct graph_style *style, const struct function *function)
{
	return style->inline_frames ? mempcpy(out, function->label, function->label_length) :
				      mempcpy(out, function->symbol, function->symbol_length);
}

static char *put_where(char *out, const struct graph_style *style, const struct source_line *where)
{
	if (!style->srcline || !where->file)
		return out;
	return put_source_line(put_literal(out, " "), where, style->full_source_path);
}

static in_line char *put_mark(char *out, const struct step *step)
{
	if (step->written & WRITTEN_IMPLIED)
		return out;
	if (step->frame == FRAME_CALL)
		return step->gap ? put_literal(stpcpy(put_literal(out, " ("), gap_names[step->gap]),
					       ")") :
				   out;
	/* The usual case, without a call of stpcpy(). */
	if (step->frame == FRAME_INLINE)
		return put_literal(out, " (inline)");
	return stpcpy(out, frame_marks[step->frame]);
}

out_of_line char *graph_put_values(char *out, const struct step *step,
				   const struct value_style *style)
{
	char buffer[ARGS_TEXT_SIZE];

	return stpcpy(out, step_format_values(step, style, buffer));
}

char *graph_put_shown(char *out, const struct step *step, const struct value_style *style)
{
	if (!step || !step->readings)
		return out;
	readings_format(out, step->readings, step->function, style->pretty);
	return out + strlen(out);
}

static bool has_result(const struct step *close)
{
	return step_has_values(close) || close->origin || close->readings;
}

static char *put_result(char *out, const struct graph_style *style, const struct step *close)
{
	if (step_has_values(close))
		out = graph_put_values(
			stpcpy(out, close->written & WRITTEN_EQUALS ? " = " : " ret="), close,
			&style->values);
	if (!close->origin)
		return out;
	out = stpcpy(put_literal(out, " ("), origin_names[close->origin]);
	if (close->function->defined.file)
		out = put_source_line(put_literal(out, ": "), &close->function->defined,
				      style->full_source_path);
	return put_literal(out, ")");
}

/* Escapes the characters that would split the word, end the comment or look like "file:line". */
static char *put_container(char *out, const struct cgroup *cgroup)
{
	out = put_literal(out, " container=");
	for (const char *c = cgroup->label; *c; c++) {
		if (strchr(" *:", *c))
			out += snprintf(out, sizeof("\\x00"), "\\x%02x", *c);
		else
			*out++ = *c;
	}
	return out;
}

/* The callers of a root as comments, outermost first. */
static void put_callers(struct graph_lines *lines, const struct step *root,
			const struct inline_instance *instance, const struct call_site *site,
			const struct source_line *where)
{
	if (instance)
		put_callers(lines, root, instance->outer, site, &instance->called);

	char *out = put_literal(begin_line(lines, root, NULL), "/* => ");

	if (instance)
		out = put_literal(put_name(out, &lines->style, instance->function), " (inline)");
	else
		out = put_site(out, site);
	end_line(lines, put_literal(put_where(out, &lines->style, where), " */"));
}

static out_of_line void put_backtrace(struct graph_lines *lines, const struct step *root)
{
	for (uint32_t i = root->backtrace->count; i--;) {
		const struct call_site *site = root->backtrace->sites[i];

		put_callers(lines, root, lines->style.inline_frames ? site->inlined : NULL, site,
			    &site->where);
	}
}

static out_of_line char *put_annotations(char *out, const struct graph_style *style,
					 const struct step *open, const struct step *close)
{
	char *comment = out = put_literal(out, BEGIN_COMMENT);

	if (style->retaddr && open->site && (open->site->caller || open->site->address))
		out = put_site(put_literal(out, " <-"), open->site);
	out = close ? put_result(out, style, close) : put_mark(out, open);
	if (open->instance)
		out = put_where(out, style, &open->instance->called);
	else if (open->site)
		out = put_where(out, style, &open->site->where);
	if (style->containers && !open->depth && open->at.task.cgroup)
		out = put_container(out, open->at.task.cgroup);
	out = graph_put_shown(graph_put_shown(out, open, &style->values), close, &style->values);
	/* An empty comment is taken back. */
	return out == comment ? out - strlen(BEGIN_COMMENT) : put_literal(out, " */");
}

/* The input text had no line for this step: its frame was inferred from the indentation. */
static bool is_unwritten(const struct step *step)
{
	return (step->written & (WRITTEN_IMPLIED | WRITTEN_TEXT)) == WRITTEN_IMPLIED;
}

void graph_put_opening(struct graph_lines *lines, const struct step *open, const struct step *close)
{
	if (unlikely(is_unwritten(open) && !close))
		return;
	if (unlikely(open->backtrace))
		put_backtrace(lines, open);

	char *out = put_name(begin_line(lines, open, close), &lines->style, open->function);

	*out++ = '(';
	if (step_has_values(open))
		out = graph_put_values(out, open, &lines->style.values);
	out = close ? put_literal(out, ");") : put_literal(out, ") {");
	if (lines->annotates || open->readings || (close ? has_result(close) : open->gap))
		out = put_annotations(out, &lines->style, open, close);
	else if (open->frame != FRAME_CALL)
		out = put_literal(put_mark(put_literal(out, BEGIN_COMMENT), open), " */");
	end_line(lines, out);

	if (open->frame == FRAME_CALL)
		*array_item(&lines->cpus.at[open->at.cpu].opened, open->call_depth) =
			close ? NULL : open->function;
}

static out_of_line void put_closer(struct graph_lines *lines, const struct step *close)
{
	if (unlikely(is_unwritten(close)))
		return;

	char *out = put_literal(begin_line(lines, close, close), "}");
	bool named = true;

	/* The kernel names a closer unless it matches this CPU's last opener at that depth. */
	if (close->frame == FRAME_CALL) {
		const struct function **opened =
			array_item(&lines->cpus.at[close->at.cpu].opened, close->call_depth);

		named = lines->style.tail || has_result(close) ||
			(close->written & WRITTEN_NAMED) ||
			(!(close->written & WRITTEN_BARE) &&
			 (*opened != close->function || close->gap));
		*opened = NULL;
	}
	if (named) {
		out = put_name(put_literal(out, " /* "), &lines->style, close->function);
		if (has_result(close))
			out = put_result(out, &lines->style, close);
		out = put_literal(
			graph_put_shown(put_mark(out, close), close, &lines->style.values), " */");
	}
	end_line(lines, out);
}

void graph_put_loss(struct writer *writer, const struct step *loss)
{
	if (loss->at.cpu == UNKNOWN_CPU)
		writer_puts(writer, "CPU:?");
	else
		writer_format(writer, "CPU:%u", loss->at.cpu);
	if (loss->lost_events == UNKNOWN_COUNT)
		writer_puts(writer, " [LOST EVENTS]\n");
	else
		writer_format(writer, " [LOST %" PRIu64 " EVENTS]\n", loss->lost_events);
}

static out_of_line void put_note(struct graph_lines *lines, const struct step *note)
{
	char *out = put_literal(begin_line(lines, note, NULL), "/* ");

	end_line(lines, put_literal(stpcpy(out, note->text), " */"));
}

void graph_put_step(struct graph_lines *lines, const struct step *step)
{
	switch (step->kind) {
	case STEP_OPEN:
		graph_put_opening(lines, step, NULL);
		break;
	case STEP_CLOSE:
		put_closer(lines, step);
		break;
	case STEP_NOTE:
		put_note(lines, step);
		break;
	case STEP_LOSS:
		graph_put_loss(lines->writer, step);
		break;
	case STEP_TICK:
	case STEP_END:
		break;
	}
}
