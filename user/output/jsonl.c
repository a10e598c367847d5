/* Prints a line of JSON for each frame, when it closes. */
#include "output/export.h"
#include "output/json_stream.h"
#include "output/losses.h"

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
	struct export_target to;
	uint64_t frames;
	/* A line ends only when the next begins, so that the last can take the final losses. */
	bool line_is_open;
	struct totals missing; /* the gaps before that line */
	struct totals missing_after;
	ARRAY(struct track) tracks;
	char text[ARGS_TEXT_SIZE];
};

static void put_moment(struct jsonl_printer *self, const struct step *opener)
{
	const struct moment *at = &opener->at;
	struct writer *writer = self->to.writer;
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
	json_put_string(writer, JSON_KEY("context"), context_names[at->context]);
	if (self->to.has_times && opener->gap != GAP_NO_ENTRY)
		json_put_number(writer, JSON_KEY("start_ns"), at->time);
}

static void put_result(struct jsonl_printer *self, const struct step *close,
		       const struct cost *cost)
{
	const char *retval = step_format_values(close, &self->to.values, self->text);
	struct writer *writer = self->to.writer;

	if (cost->outcome == OUTCOME_TIMED) {
		json_put_number(writer, JSON_KEY("duration_ns"), cost->duration);
		json_put_number(writer, JSON_KEY("self_ns"), cost->self);
	} else if (cost->outcome == OUTCOME_INCOMPLETE) {
		json_put_string(writer, JSON_KEY("incomplete"), gap_names[close->gap] ?: "beneath");
	}
	if (retval)
		json_put_string(writer, JSON_KEY("retval"), retval);
	if (close->error)
		json_put_number(writer, JSON_KEY("errno"), close->error);
	if (close->origin)
		json_put_string(writer, JSON_KEY("origin"), origin_names[close->origin]);
}

static void put_shown(struct writer *writer, const struct step *open, const struct step *close)
{
	bool any = json_put_readings(writer, JSON_KEY("show") "{", open);

	if (json_put_readings(writer, any ? "," : JSON_KEY("show") "{", close) || any)
		writer_puts(writer, "}");
}

static void end_line(struct jsonl_printer *self, const struct totals *totals)
{
	if (self->missing.lost_events)
		json_put_number(self->to.writer, JSON_KEY("lost_events"),
				self->missing.lost_events);
	if (self->missing.unknown_gaps)
		json_put_number(self->to.writer, JSON_KEY("unknown_gaps"),
				self->missing.unknown_gaps);
	if (totals)
		losses_put_json(self->to.writer, JSON_KEY("lost"), totals);
	writer_puts(self->to.writer, "}\n");
}

static void finish(struct jsonl_printer *self)
{
	self->missing.lost_events += self->missing_after.lost_events;
	self->missing.unknown_gaps += self->missing_after.unknown_gaps;
	if (self->line_is_open) {
		end_line(self, *self->to.totals);
	} else if (losses_exist(*self->to.totals)) {
		losses_put_json(self->to.writer, "{\"lost\":", *self->to.totals);
		end_line(self, NULL);
	}
}

static void open_frame(struct jsonl_printer *self, struct track *track, const struct step *open)
{
	struct open_frame *frame = array_add(&track->frames);

	*frame = (struct open_frame){ .id = ++self->frames };
	step_keep(&frame->opener, open);
}

static void close_frame(struct jsonl_printer *self, struct track *track, const struct step *close)
{
	const struct open_frame *frame = &track->frames.at[--track->frames.count];
	struct open_frame *parent = stack_top(&track->frames);
	struct cost cost = cost_settle(close, &frame->beneath, parent ? &parent->beneath : NULL);
	const struct source_line *called = frame_called_at(&frame->opener);
	const char *arguments = step_format_values(&frame->opener, &self->to.values, self->text);
	struct writer *writer = self->to.writer;

	if (self->line_is_open)
		end_line(self, NULL);
	json_put_string(writer, "{\"function\":", close->function->label);
	json_put_string(writer, JSON_KEY("frame"), frame_kind_names[close->frame]);
	json_put_number(writer, JSON_KEY("id"), frame->id);
	if (parent)
		json_put_number(writer, JSON_KEY("parent"), parent->id);
	json_put_number(writer, JSON_KEY("depth"), track->frames.count);
	put_moment(self, &frame->opener);
	if (arguments && *arguments)
		json_put_string(writer, JSON_KEY("args"), arguments);
	put_result(self, close, &cost);
	put_shown(writer, &frame->opener, close);
	if (called) {
		json_put_string(writer, JSON_KEY("file"), called->file);
		json_put_number(writer, JSON_KEY("line"), called->line);
	}
	self->line_is_open = true;
	self->missing = self->missing_after;
	self->missing_after = (struct totals){};
	step_release(&frame->opener);
}

static void put_step(struct step_sink *sink, const struct step *step)
{
	struct jsonl_printer *self = container_of(sink, struct jsonl_printer, sink);

	switch (step->kind) {
	case STEP_OPEN:
		open_frame(self, array_item(&self->tracks, step->track), step);
		break;
	case STEP_CLOSE:
		close_frame(self, &self->tracks.at[step->track], step);
		break;
	case STEP_LOSS:
		totals_add_gap(&self->missing_after, step->lost_events);
		break;
	case STEP_END:
		finish(self);
		break;
	case STEP_NOTE:
	case STEP_TICK:
		break;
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

static struct step_sink *create_sink(const struct export_target *to)
{
	return &NEW_WITH(struct jsonl_printer, { put_step, destroy }, *to)->sink;
}

const struct export_format jsonl_format = { create_sink, .needs_lines = true };
