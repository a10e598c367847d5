/*
 * Prints steps as function_graph text, folding leaves as the kernel does: a call takes one line if
 * its return is the next thing on its CPU. Until that is known, other CPUs' lines queue up.
 */
#include "output/graph.h"

/* An opener that has waited this long, or for this many lines, is printed unfolded. */
#define MAX_WAIT (250 * NS_PER_MS)
#define QUEUE_LINES 16384

struct line {
	struct step step;
	struct step close;
	enum { PLAIN, WAITING, LEAF } state;
};

struct graph_printer {
	struct step_sink sink;
	struct graph_lines lines;
	bool started;
	/* A ring of up to QUEUE_LINES. It starts over whenever it is empty, so it stays small. */
	ARRAY(struct line) queue;
	uint64_t head, tail;
	ARRAY(uint16_t) last_cpu; /* by track */
	ARRAY(uint32_t) waiting; /* by CPU: 1 plus the place of its opener in the queue, or 0 */
};

static void stop_waiting(struct graph_printer *self, struct line *line)
{
	line->state = PLAIN;
	self->waiting.at[line->step.at.cpu] = 0;
}

/* Prints the queue up to the first opener that is still waiting and began after `overdue`. */
static void print_queue(struct graph_printer *self, uint64_t overdue)
{
	for (; self->head != self->tail; self->head++) {
		struct line *line = &self->queue.at[self->head % QUEUE_LINES];

		if (line->state == WAITING) {
			if (line->step.at.time >= overdue && overdue != UINT64_MAX &&
			    self->tail - self->head < QUEUE_LINES)
				return;
			stop_waiting(self, line);
		}
		if (line->state == LEAF) {
			graph_put_opening(&self->lines, &line->step, &line->close);
			step_release(&line->close);
		} else {
			graph_put_step(&self->lines, &line->step);
		}
		step_release(&line->step);
	}
	self->head = self->tail = 0;
}

static bool completes_leaf(const struct line *line, const struct step *step)
{
	return step->kind == STEP_CLOSE && step->track == line->step.track &&
	       step->depth == line->step.depth && step->function == line->step.function &&
	       step->at.task.tid == line->step.at.task.tid && !step->gap &&
	       !(step->written & WRITTEN_UNFOLDED);
}

/* When a task moves to another CPU, its opener on the old one stops waiting for a return. */
static void notice_migration(struct graph_printer *self, const struct step *step)
{
	uint16_t *cpu = array_item(&self->last_cpu, step->track);

	if (*cpu == step->at.cpu)
		return;

	uint32_t place = *array_item(&self->waiting, *cpu);

	*cpu = step->at.cpu;
	if (place && self->queue.at[place - 1].step.track == step->track) {
		stop_waiting(self, &self->queue.at[place - 1]);
		print_queue(self, 0);
	}
}

/* Ends an opener's wait. It is a leaf if there is a `close`. */
static void settle(struct graph_printer *self, struct line *line, const struct step *close)
{
	if (self->tail - self->head == 1) {
		graph_put_opening(&self->lines, &line->step, close);
		step_release(&line->step);
		self->head = self->tail = 0;
		return;
	}
	line->state = close ? LEAF : PLAIN;
	if (close)
		step_keep(&line->close, close);
	print_queue(self, 0);
}

static void put_line(struct graph_printer *self, const struct step *step)
{
	if (step->kind != STEP_LOSS)
		notice_migration(self, step);

	uint32_t *waiting = array_item(&self->waiting, step->at.cpu);
	struct line *line = *waiting ? &self->queue.at[*waiting - 1] : NULL;

	if (line) {
		bool leaf = completes_leaf(line, step);

		*waiting = 0;
		settle(self, line, leaf ? step : NULL);
		if (leaf)
			return;
	}

	bool may_fold = step->kind == STEP_OPEN && step->frame == FRAME_CALL && !step->gap;

	if (!may_fold && self->head == self->tail) {
		graph_put_step(&self->lines, step);
		return;
	}

	uint32_t place = self->tail++ % QUEUE_LINES;

	line = array_item(&self->queue, place);
	step_keep(&line->step, step);
	line->state = may_fold ? WAITING : PLAIN;
	*waiting = may_fold ? place + 1 : 0;
	if (self->tail - self->head == QUEUE_LINES)
		print_queue(self, 0);
}

static void put_step(struct step_sink *sink, const struct step *step)
{
	struct graph_printer *self = container_of(sink, struct graph_printer, sink);

	if (unlikely(!self->started)) {
		graph_put_header(&self->lines);
		self->started = true;
	}
	if (step_has_track(step->kind) || step->kind == STEP_LOSS) {
		put_line(self, step);
		return;
	}
	if (step->kind == STEP_END)
		print_queue(self, UINT64_MAX);
	else if (step->kind == STEP_TICK && step->at.time > MAX_WAIT)
		print_queue(self, step->at.time - MAX_WAIT);
	writer_flush(self->lines.writer);
}

static void destroy(struct step_sink *sink)
{
	struct graph_printer *self = container_of(sink, struct graph_printer, sink);

	print_queue(self, UINT64_MAX);
	graph_lines_deinit(&self->lines);
	free(self->waiting.at);
	free(self->last_cpu.at);
	free(self->queue.at);
	free(self);
}

struct step_sink *graph_printer_create(struct writer *writer, const struct graph_style *style)
{
	struct graph_printer *self = NEW(struct graph_printer);

	self->sink = (struct step_sink){ put_step, destroy };
	graph_lines_init(&self->lines, writer, style);
	return &self->sink;
}
