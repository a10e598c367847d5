/*
 * Prints Trace Event JSON, for Perfetto and speedscope. Frames are pairs of "B" and "E" events,
 * whose order says how they nest even when an inline frame begins and ends with its only call.
 */
#include "base/clock.h"
#include "model/columns.h"
#include "output/export.h"
#include "output/json_stream.h"
#include "output/losses.h"

/* What a call gets on the timeline if the trace has neither times nor durations. */
#define NOMINAL_DURATION NS_PER_US

/* A row in the viewer. */
struct timeline {
	struct task task; /* as it was last named */
	uint32_t pid, tid; /* as written */
	uint64_t now; /* slices must nest, so time on a timeline never goes back */
	bool busy;
};

struct slice {
	uint64_t start; /* if it is deferred, the earliest that it may start */
	uint64_t first_child; /* the start of that; UINT64_MAX without one */
	bool deferred; /* its name and start are not known yet, so it becomes one "X" event */
};

struct track {
	struct timeline *timeline;
	ARRAY(struct slice) slices;
};

struct chrome_printer {
	struct step_sink sink;
	struct export_target to;
	bool started;
	bool in_arguments;
	uint32_t invented_ids;
	uint64_t latest;
	struct map timelines;
	ARRAY(struct track) tracks;
	char text[ARGS_TEXT_SIZE];
};

static void put_microseconds(struct writer *writer, const char *key, uint64_t time)
{
	json_put_number(writer, key, time / NS_PER_US);

	char *out = put_literal(writer_reserve(writer, sizeof(".000")), ".");

	writer->at = put_decimal(out, time % NS_PER_US, 3, '0');
}

static void begin_event(struct chrome_printer *self, const char *phase,
			const struct timeline *timeline)
{
	struct writer *writer = self->to.writer;

	json_put_string(writer, self->started ? ",\n{\"ph\":" : "\n{\"ph\":", phase);
	json_put_number(writer, JSON_KEY("pid"), timeline->pid);
	json_put_number(writer, JSON_KEY("tid"), timeline->tid);
	put_microseconds(writer, JSON_KEY("ts"), timeline->now);
	self->started = true;
	self->latest = MAX(self->latest, timeline->now);
}

/* Returns `key`, a JSON_KEY(), as it must be written next in the event's "args". */
static const char *argument_key(struct chrome_printer *self, const char *key)
{
	if (self->in_arguments)
		return key;
	/* Opened on first use, because speedscope adds even an empty "args" to a slice's name. */
	writer_puts(self->to.writer, JSON_KEY("args") "{");
	self->in_arguments = true;
	return key + 1;
}

static void put_argument(struct chrome_printer *self, const char *key, const char *text)
{
	if (text && *text)
		json_put_string(self->to.writer, argument_key(self, key), text);
}

static void put_shown(struct chrome_printer *self, const struct step *step)
{
	self->in_arguments |= json_put_readings(
		self->to.writer, self->in_arguments ? "," : JSON_KEY("args") "{", step);
}

static void end_event(struct chrome_printer *self)
{
	writer_puts(self->to.writer, self->in_arguments ? "}}" : "}");
	self->in_arguments = false;
}

static void put_name(struct chrome_printer *self, const struct timeline *timeline, const char *what,
		     const char *name)
{
	begin_event(self, "M", timeline);
	json_put_string(self->to.writer, JSON_KEY("name"), what);
	put_argument(self, JSON_KEY("name"), name);
	end_event(self);
}

/* Each CPU has an idle task of its own, and text may not say who runs on it. */
static bool is_per_cpu(const struct task *task)
{
	return !task->tid || task->tid == UNKNOWN_TID;
}

static void name_timeline(struct chrome_printer *self, struct timeline *timeline,
			  const struct moment *at)
{
	char comm[TASK_NAME_SIZE];
	autofree char *with_cpu = must_format("%s on CPU %u", task_comm(comm, &at->task), at->cpu);

	timeline->task = at->task;
	if (at->task.pid == at->task.tid)
		put_name(self, timeline, "process_name", comm);
	put_name(self, timeline, "thread_name", is_per_cpu(&at->task) ? with_cpu : comm);
}

/* Two trees can be open under one id, as when a thread execs. The second gets a row of its own. */
static struct timeline *claim_timeline(struct chrome_printer *self, const struct moment *at)
{
	const struct task *task = &at->task;
	uint64_t first = (uint64_t)(is_per_cpu(task) ? at->cpu : 0) << 32 | task->tid, key = first;
	struct timeline *timeline;

	while ((timeline = map_get(&self->timelines, key)) &&
	       (timeline->busy || timeline->task.pid != task->pid))
		key += (uint64_t)EVENT_MAX_CPUS << 32;
	if (!timeline) {
		bool invented = is_per_cpu(task) || key != first;

		timeline = NEW(struct timeline);
		timeline->pid = task->pid == UNKNOWN_TID ? TID_LIMIT : task->pid;
		timeline->tid = invented ? TID_LIMIT + self->invented_ids++ : task->tid;
		map_put(&self->timelines, key, timeline);
		name_timeline(self, timeline, at);
	} else if (strcmp(timeline->task.comm, task->comm) != 0 && task->tid) {
		name_timeline(self, timeline, at);
	}
	timeline->busy = true;
	return timeline;
}

static void begin_slice_event(struct chrome_printer *self, const char *phase,
			      const struct timeline *timeline, const struct step *step)
{
	struct writer *writer = self->to.writer;

	begin_event(self, phase, timeline);
	writer_puts(writer, JSON_KEY("name") "\"");
	json_put_text(writer, step->function->label);
	writer_puts(writer, frame_marks[step->frame]);
	json_put_string(writer, "\"" JSON_KEY("cat"),
			step->frame != FRAME_CALL ? frame_kind_names[step->frame] :
						    context_names[step->at.context]);
}

static void open_slice(struct chrome_printer *self, struct track *track, const struct step *step)
{
	struct slice *parent = stack_top(&track->slices);

	if (!parent)
		track->timeline = claim_timeline(self, &step->at);

	struct timeline *timeline = track->timeline;

	if (may_be_renamed(step)) {
		*array_add(&track->slices) = (struct slice){ ++timeline->now, UINT64_MAX, true };
		timeline->now++;
		return;
	}
	timeline->now = MAX(timeline->now, step->at.time);
	if (parent)
		parent->first_child = MIN(parent->first_child, timeline->now);
	*array_add(&track->slices) = (struct slice){ timeline->now, UINT64_MAX };
	begin_slice_event(self, "B", timeline, step);
	put_argument(self, JSON_KEY("args"),
		     step_format_values(step, &self->to.values, self->text));
	put_shown(self, step);
	if (!parent && step->at.task.cgroup)
		put_argument(self, JSON_KEY("container"), step->at.task.cgroup->label);
	end_event(self);
}

/* A frame without an exit ends with the last thing that is known to have happened in it. */
static uint64_t end_of(const struct chrome_printer *self, const struct step *close, uint64_t start)
{
	if (close->frame != FRAME_CALL || close->gap == GAP_NO_EXIT || close->gap == GAP_UNFINISHED)
		return start;
	if (self->to.has_times && (close->gap || !close->timed))
		return close->at.time;
	return start + (close->timed ? close->duration : NOMINAL_DURATION);
}

/* Viewers nest "X" events by time alone, so a deferred slice starts before its first child. */
static uint64_t deferred_start(const struct chrome_printer *self, const struct slice *slice,
			       const struct step *close)
{
	uint64_t start = close->at.time - MIN(close->at.time, close->timed ? close->duration : 0);

	return self->to.has_times ? MAX(slice->start, MIN(start, slice->first_child - 1)) :
				    slice->start;
}

static void close_slice(struct chrome_printer *self, struct track *track, const struct step *step)
{
	const struct slice *slice = &track->slices.at[--track->slices.count];
	struct slice *parent = stack_top(&track->slices);
	struct timeline *timeline = track->timeline;
	uint64_t start = slice->deferred ? deferred_start(self, slice, step) : slice->start;
	/* Viewers cannot tell how slices of no length nest. */
	uint64_t end = MAX(MAX(timeline->now, start + 1), end_of(self, step, start));
	struct writer *writer = self->to.writer;

	if (parent)
		parent->first_child = MIN(parent->first_child, start);
	timeline->now = slice->deferred ? start : end;
	begin_slice_event(self, slice->deferred ? "X" : "E", timeline, step);
	timeline->now = end;
	timeline->busy = parent;
	if (slice->deferred)
		put_microseconds(writer, JSON_KEY("dur"), end - start);
	put_argument(self, JSON_KEY("retval"),
		     step_format_values(step, &self->to.values, self->text));
	put_shown(self, step);
	put_argument(self, JSON_KEY("origin"), origin_names[step->origin]);
	put_argument(self, JSON_KEY("incomplete"), gap_names[step->gap]);
	if (step->timed && step->duration != end - start)
		json_put_number(writer, argument_key(self, JSON_KEY("duration_ns")),
				step->duration);
	end_event(self);
}

/* A note marks its task's timeline, and a loss all of them. */
static void put_instant(struct chrome_printer *self, const struct step *step)
{
	bool loss = step->kind == STEP_LOSS;
	const struct track *track = loss ? NULL : array_item(&self->tracks, step->track);
	struct timeline place = { .now = self->latest };
	autofree char *text = loss ? loss_describe(step) : must_strdup(step->text);

	if (track && track->slices.count) {
		place = *track->timeline;
	} else if (track) {
		struct timeline *timeline = claim_timeline(self, &step->at);

		timeline->busy = false;
		place = *timeline;
	}
	if (self->to.has_times)
		place.now = step->at.time;
	begin_event(self, "i", &place);
	json_put_string(self->to.writer, JSON_KEY("name"), text);
	json_put_string(self->to.writer, JSON_KEY("s"), loss ? "g" : "t");
	end_event(self);
}

static void put_step(struct step_sink *sink, const struct step *step)
{
	struct chrome_printer *self = container_of(sink, struct chrome_printer, sink);

	if (step->kind == STEP_TICK)
		return;
	if (!self->started)
		writer_format(self->to.writer,
			      "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"timestamps\":\"%s\"},"
			      "\"traceEvents\":[",
			      self->to.has_times ? "measured" : "laid out from durations");
	switch (step->kind) {
	case STEP_OPEN:
		open_slice(self, array_item(&self->tracks, step->track), step);
		break;
	case STEP_CLOSE:
		close_slice(self, &self->tracks.at[step->track], step);
		break;
	case STEP_NOTE:
	case STEP_LOSS:
		put_instant(self, step);
		break;
	case STEP_END:
		writer_puts(self->to.writer, "\n]");
		losses_put_json(self->to.writer, JSON_KEY("lost"), *self->to.totals);
		writer_puts(self->to.writer, "}\n");
		break;
	case STEP_TICK:
		break;
	}
}

static void destroy(struct step_sink *sink)
{
	struct chrome_printer *self = container_of(sink, struct chrome_printer, sink);

	array_each(track, &self->tracks)
		free(track->slices.at);
	free(self->tracks.at);
	map_deinit(&self->timelines, free);
	free(self);
}

static struct step_sink *create_sink(const struct export_target *to)
{
	struct chrome_printer *self = NEW(struct chrome_printer);

	if (!to->has_times)
		notice("the trace has no time column, so each task's calls are laid end to end; "
		       "for true times, trace with funcgraph-abstime or --graph-opts verbose");
	*self = (struct chrome_printer){ { put_step, destroy }, *to };
	return &self->sink;
}

const struct export_format chrome_format = { create_sink };
