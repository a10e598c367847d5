/* Prints a line per call, as the kernel's function tracer does. */
#include "output/flat.h"

#include "model/columns.h"
#include "output/graph_line.h"

#define LINE_SIZE (2 * ARGS_TEXT_SIZE + 4 * FUNCTION_NAME_MAX)
#define COMM_WIDTH 16
#define TID_WIDTH 7

struct flat_printer {
	struct step_sink sink;
	struct writer *writer;
	struct value_style values;
	bool flags;
	bool started;
};

static void put_header(const struct flat_printer *self)
{
	writer_puts(self->writer, "# tracer: function\n#\n");
	if (!self->flags) {
		writer_puts(self->writer, "#           TASK-PID     CPU#     TIMESTAMP  FUNCTION\n"
					  "#              | |         |         |         |\n");
		return;
	}
	writer_puts(self->writer, "#                                _-----=> irqs-off/BH-disabled\n"
				  "#                               / _----=> need-resched\n"
				  "#                              | / _---=> hardirq/softirq\n"
				  "#                              || / _--=> preempt-depth\n"
				  "#                              ||| / _-=> migrate-disable\n"
				  "#                              |||| /     delay\n"
				  "#           TASK-PID     CPU#  |||||  TIMESTAMP  FUNCTION\n"
				  "#              | |         |   |||||     |         |\n");
}

static char *begin_line(const struct flat_printer *self, const struct moment *at)
{
	char comm[COMM_SIZE];
	size_t length = put_comm(comm, &at->task, COMM_SIZE - 1) - comm;
	char *out = put_blanks(writer_reserve(self->writer, LINE_SIZE), COMM_WIDTH - length);
	char *tid = put_literal(mempcpy(out, comm, length), "-");

	for (out = put_decimal(tid, at->task.tid, 0, ' '); out < tid + TID_WIDTH;)
		*out++ = ' ';
	out = put_literal(put_decimal(put_literal(out, " ["), at->cpu, 3, '0'), "] ");
	if (self->flags)
		out = put_literal(stpcpy(out, at->flags[0] ? at->flags : "....."), " ");
	return put_literal(put_timestamp(out, at->time), ": ");
}

static char *put_caller(char *out, const struct call_site *site)
{
	return site->caller ? stpcpy(out, site->caller->symbol) : put_hex(out, site->address);
}

static void put_call(const struct flat_printer *self, const struct step *step)
{
	struct writer *writer = self->writer;
	char *out = stpcpy(begin_line(self, &step->at), step->function->symbol);

	if (step_has_values(step))
		out = put_literal(graph_put_values(put_literal(out, "("), step, &self->values),
				  ")");
	if (step->site)
		out = put_caller(put_literal(out, " <-"), step->site);
	writer->at = put_literal(graph_put_shown(out, step, &self->values), "\n");
	if (!step->backtrace)
		return;

	out = put_literal(begin_line(self, &step->at), "<stack trace>\n => ");
	writer->at = put_literal(stpcpy(out, step->function->symbol), "\n");
	for (uint32_t i = 0; i < step->backtrace->count; i++) {
		out = put_literal(writer_reserve(writer, LINE_SIZE), " => ");
		writer->at = put_literal(put_caller(out, step->backtrace->sites[i]), "\n");
	}
}

static void put_step(struct step_sink *sink, const struct step *step)
{
	struct flat_printer *self = container_of(sink, struct flat_printer, sink);

	if (!self->started)
		put_header(self);
	self->started = true;
	switch (step->kind) {
	case STEP_OPEN:
		if (step->frame == FRAME_CALL && !step->gap)
			put_call(self, step);
		break;
	case STEP_LOSS:
		graph_put_loss(self->writer, step);
		break;
	case STEP_TICK:
	case STEP_END:
		writer_flush(self->writer);
		break;
	case STEP_CLOSE:
	case STEP_NOTE:
		break;
	}
}

struct step_sink *flat_printer_create(struct writer *writer, const struct value_style *style,
				      bool flags)
{
	return &NEW_WITH(struct flat_printer, { put_step, step_sink_free }, writer, *style, flags)
			->sink;
}
