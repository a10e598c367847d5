/* Prints a line of JSON for each frame. */
#include "output/jsonl.h"

#include "analysis/coverage.h"
#include "analysis/naming.h"
#include "output/json_stream.h"

struct open_frame {
	struct step opener;
	struct beneath beneath;
	uint64_t id;
};

struct track {
	ARRAY(struct open_frame) frames;
};

struct jsonl_printer {
	struct step_sink sink;
	struct writer *writer;
	bool has_times;
	uint64_t frames;
	struct coverage missing; /* since the last line */
	ARRAY(struct track) tracks;
};

static void put_moment(struct jsonl_printer *self, const struct step *opener)
{
	const struct moment *at = &opener->at;
	struct writer *writer = self->writer;
	char comm[TASK_NAME_SIZE];

	if (at->task.tid != UNKNOWN_TID) {
		json_put_string(writer, JSON_KEY("comm"), task_comm(comm, &at->task));
		json_put_number(writer, JSON_KEY("pid"), at->task.pid);
		json_put_number(writer, JSON_KEY("tid"), at->task.tid);
	}
	if (at->task.cgroup) {
		json_put_string(writer, JSON_KEY("container"), at->task.cgroup->label);
		json_put_string(writer, JSON_KEY("cgroup"), at->task.cgroup->path);
	}
	json_put_number(writer, JSON_KEY("cpu"), at->cpu);
	json_put_string(writer, JSON_KEY("context"), context_name(at->context));
	if (self->has_times && opener->gap != GAP_NO_ENTRY)
		json_put_number(writer, JSON_KEY("start_ns"), at->time);
}

static void put_result(struct writer *writer, const struct step *close, const struct cost *cost)
{
	if (cost->outcome == OUTCOME_TIMED) {
		json_put_number(writer, JSON_KEY("duration_ns"), cost->duration);
		json_put_number(writer, JSON_KEY("self_ns"), cost->self);
	} else if (cost->outcome == OUTCOME_INCOMPLETE) {
		json_put_string(writer, JSON_KEY("incomplete"), gap_name(close->gap) ?: "beneath");
	}
	if (close->text)
		json_put_string(writer, JSON_KEY("retval"), close->text);
	if (close->error)
		json_put_number(writer, JSON_KEY("errno"), close->error);
}

static void close_frame(struct jsonl_printer *self, struct track *track, const struct step *close)
{
	const struct open_frame *frame = &track->frames.at[--track->frames.count];
	struct open_frame *parent = stack_top(&track->frames);
	struct cost cost = cost_settle(close, &frame->beneath, parent ? &parent->beneath : NULL);
	const struct source_line *called = frame_called_at(&frame->opener);
	struct writer *writer = self->writer;

	json_put_string(writer, "{\"function\":", close->function->label);
	json_put_string(writer, JSON_KEY("frame"), frame_kind_name(close->frame));
	json_put_number(writer, JSON_KEY("id"), frame->id);
	if (parent)
		json_put_number(writer, JSON_KEY("parent"), parent->id);
	json_put_number(writer, JSON_KEY("depth"), track->frames.count);
	put_moment(self, &frame->opener);
	if (frame->opener.text && *frame->opener.text)
		json_put_string(writer, JSON_KEY("args"), frame->opener.text);
	put_result(writer, close, &cost);
	if (called) {
		json_put_string(writer, JSON_KEY("file"), called->file);
		json_put_number(writer, JSON_KEY("line"), called->line);
	}
	if (self->missing.lost_events)
		json_put_number(writer, JSON_KEY("lost_events"), self->missing.lost_events);
	if (self->missing.unknown_gaps)
		json_put_number(writer, JSON_KEY("unknown_gaps"), self->missing.unknown_gaps);
	self->missing = (struct coverage){};
	writer_puts(writer, "}\n");
	step_release(&frame->opener);
}

static void put_step(struct step_sink *sink, const struct step *step)
{
	struct jsonl_printer *self = container_of(sink, struct jsonl_printer, sink);

	if (step->kind == STEP_OPEN) {
		struct track *track = array_item(&self->tracks, step->track);
		struct open_frame *frame = array_add(&track->frames);

		*frame = (struct open_frame){ .id = ++self->frames };
		step_keep(&frame->opener, step);
	} else if (step->kind == STEP_CLOSE) {
		close_frame(self, &self->tracks.at[step->track], step);
	} else if (step->kind == STEP_LOSS) {
		coverage_add_loss(&self->missing, step);
	}
}

static void destroy(struct step_sink *sink)
{
	struct jsonl_printer *self = container_of(sink, struct jsonl_printer, sink);

	array_each(track, &self->tracks) {
		array_each(frame, &track->frames)
			step_release(&frame->opener);
		free(track->frames.at);
	}
	free(self->tracks.at);
	free(self);
}

struct step_sink *jsonl_printer_create(struct writer *writer, bool has_times)
{
	struct jsonl_printer *self = NEW(struct jsonl_printer);

	self->sink = (struct step_sink){ put_step, destroy };
	self->writer = writer;
	self->has_times = has_times;
	return &self->sink;
}
