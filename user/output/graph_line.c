/* Formats steps as the lines of function_graph. */
#include "output/graph_line.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/clock.h"
#include "output/columns.h"

#define MAX_INDENT 8192
/* Columns, indent, arguments, and a comment with a name, a site, two source lines and a label. */
#define LINE_SIZE                                                                     \
	(MAX_INDENT + ARGS_TEXT_SIZE + 4 * FUNCTION_NAME_MAX + 3 * SOURCE_LINE_SIZE + \
	 4 * CGROUP_LABEL_SIZE)

#define RULE " ------------------------------------------\n"
#define DIM "\033[2m"
#define RED "\033[31m"
#define BOLD_RED "\033[1;31m"
#define PLAIN "\033[m"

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

static char *put_cpu(char *out, const struct graph_style *style, uint16_t cpu)
{
	*out++ = ' ';
	return put_literal(put_decimal(out, cpu, style->columns.cpu_digits, ' '), ") ");
}

static char *put_banner(char *out, const struct graph_style *style, const struct task *old,
			const struct moment *at)
{
	out = put_cpu(put_literal(out, RULE), style, at->cpu);
	out = put_task(put_literal(put_task(out, old), " => "), &at->task);
	return put_literal(out, "\n" RULE "\n");
}

/* Writes all that comes before the body. `close` gives the duration, if it is not NULL and has one.
 */
static char *begin_line(struct graph_lines *lines, const struct step *step,
			const struct step *close)
{
	const struct graph_style *style = &lines->style;
	const struct moment *at = &step->at;
	struct cpu_memory *cpu = array_item(&lines->cpus, at->cpu);
	char *out = writer_reserve(lines->writer, LINE_SIZE);

	if (cpu->has_task && cpu->task.tid != at->task.tid)
		out = put_banner(out, style, &cpu->task, at);
	cpu->task = at->task;
	cpu->has_task = true;

	if (style->columns.abstime)
		out = put_literal(put_timestamp(out, at->time), " |  ");
	if (style->columns.reltime)
		out = put_literal(put_decimal(out, at->time / NS_PER_US, 9, ' '), " us |  ");
	if (style->columns.cpu)
		out = put_cpu(out, style, at->cpu);
	if (style->columns.task)
		out = put_literal(put_task(out, &at->task), " | ");
	if (style->columns.flags) {
		out = stpcpy(put_literal(out, " "), at->flags[0] ? at->flags : ".....");
		out = put_literal(out, " | ");
	}
	if (style->columns.duration) {
		out = close && close->timed ? put_duration(out, close->duration,
							   !(close->written & WRITTEN_UNMARKED)) :
					      put_blanks(out, 14);
		out = put_literal(out, "|  ");
	}
	if (!(step->written & WRITTEN_FLUSH_LEFT))
		out = put_blanks(out, MIN(2 * (size_t)step->depth, MAX_INDENT));

	if (style->colour && close && close->error)
		return close->origin ? put_literal(out, BOLD_RED) : put_literal(out, RED);
	return style->colour && step->frame != FRAME_CALL ? put_literal(out, DIM) : out;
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

/* A comment is begun in any case, and taken back by end_comment() if nothing went into it. */
static char *begin_comment(char *out)
{
	return put_literal(out, " /*");
}

static char *end_comment(char *out, const char *begun)
{
	return out == begun ? out - strlen(" /*") : put_literal(out, " */");
}

static char *put_where(char *out, const struct graph_style *style, const struct source_line *where)
{
	if (!style->srcline || !where->file)
		return out;
	return put_source_line(put_literal(out, " "), where, style->full_source_path);
}

static char *put_mark(char *out, const struct step *step)
{
	static const char *const frames[] = {
		[FRAME_INLINE] = " (inline)",
		[FRAME_UNTRACED] = " (untraced)",
	};
	static const char *const gaps[] = {
		[GAP_NO_ENTRY] = " (no entry)",
		[GAP_NO_EXIT] = " (no exit)",
		[GAP_UNFINISHED] = " (unfinished)",
	};
	const char *mark = step->frame != FRAME_CALL ? frames[step->frame] : gaps[step->gap];

	return mark && !(step->written & WRITTEN_IMPLIED) ? stpcpy(out, mark) : out;
}

static char *put_result(char *out, const struct graph_style *style, const struct step *close)
{
	if (close->text)
		out = stpcpy(stpcpy(out, close->written & WRITTEN_EQUALS ? " = " : " ret="),
			     close->text);
	if (!close->origin)
		return out;
	out = put_literal(out, " (origin");
	if (close->function->defined.file)
		out = put_source_line(put_literal(out, ": "), &close->function->defined,
				      style->full_source_path);
	return put_literal(out, ")");
}

/* One word, which can neither end the comment nor pass for a source line. */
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

/* An opener, or a leaf if `close` is not NULL. */
static void put_opening(struct graph_lines *lines, const struct step *open,
			const struct step *close)
{
	const struct graph_style *style = &lines->style;

	for (uint32_t i = open->backtrace ? open->backtrace->count : 0; i--;) {
		const struct call_site *site = open->backtrace->sites[i];

		put_callers(lines, open, style->inline_frames ? site->inlined : NULL, site,
			    &site->where);
	}

	char *out = put_name(begin_line(lines, open, close), style, open->function);

	*out++ = '(';
	if (open->text)
		out = stpcpy(out, open->text);
	out = close ? put_literal(out, ");") : put_literal(out, ") {");

	char *comment = out = begin_comment(out);

	if (style->retaddr && open->site && (open->site->caller || open->site->address))
		out = put_site(put_literal(out, " <-"), open->site);
	out = close ? put_result(out, style, close) : put_mark(out, open);
	if (open->instance)
		out = put_where(out, style, &open->instance->called);
	else if (open->site)
		out = put_where(out, style, &open->site->where);
	if (style->containers && !open->depth && open->at.task.cgroup)
		out = put_container(out, open->at.task.cgroup);
	end_line(lines, end_comment(out, comment));

	if (open->frame == FRAME_CALL)
		*array_item(&lines->cpus.at[open->at.cpu].opened, open->call_depth) =
			close ? NULL : open->function;
}

static void put_closer(struct graph_lines *lines, const struct step *close)
{
	char *out = put_literal(begin_line(lines, close, close), "}");
	bool named = true;

	/* The kernel names a closer unless this CPU's last opener at that depth was its function.
	 */
	if (close->frame == FRAME_CALL) {
		const struct function **opened =
			array_item(&lines->cpus.at[close->at.cpu].opened, close->call_depth);

		named = lines->style.tail || close->text || close->origin ||
			(close->written & WRITTEN_NAMED) ||
			(!(close->written & WRITTEN_BARE) &&
			 (*opened != close->function || close->gap));
		*opened = NULL;
	}
	if (named) {
		out = put_name(put_literal(out, " /* "), &lines->style, close->function);
		out = put_literal(put_mark(put_result(out, &lines->style, close), close), " */");
	}
	end_line(lines, out);
}

void graph_put_leaf(struct graph_lines *lines, const struct step *open, const struct step *close)
{
	put_opening(lines, open, close);
}

void graph_put_loss(struct writer *writer, const struct step *loss)
{
	if (loss->lost_events == UNKNOWN_COUNT)
		writer_format(writer, "CPU:%u [LOST EVENTS]\n", loss->at.cpu);
	else
		writer_format(writer, "CPU:%u [LOST %" PRIu64 " EVENTS]\n", loss->at.cpu,
			      loss->lost_events);
}

void graph_put_step(struct graph_lines *lines, const struct step *step)
{
	/* Of a call that text only implies, print no more than the text had. */
	if ((step->written & WRITTEN_IMPLIED) && !(step->written & WRITTEN_TEXT))
		return;
	if (step->kind == STEP_OPEN) {
		put_opening(lines, step, NULL);
	} else if (step->kind == STEP_CLOSE) {
		put_closer(lines, step);
	} else if (step->kind == STEP_NOTE) {
		char *out = put_literal(begin_line(lines, step, NULL), "/* ");

		end_line(lines, put_literal(stpcpy(out, step->text), " */"));
	} else {
		graph_put_loss(lines->writer, step);
	}
}
