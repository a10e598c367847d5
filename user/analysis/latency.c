/* Adds the durations of chosen functions to histograms. */
#include "analysis/latency.h"

#include "base/text.h"

static uint32_t id_of(struct latency *self, const struct function *function)
{
	uint64_t *id = array_item(&self->ids, function->id);

	if (!*id)
		*id = UINT64_C(1) +
		      patterns_measure_id(self->measured, function->name, function->module);
	return *id - 1;
}

static struct histogram *histogram_of(struct latency *self, const char *label)
{
	uint64_t key = text_hash(label, strlen(label));
	struct container_histogram *found;

	if (map_find(&self->by_label, key, found, strcmp(found->label, label) == 0))
		return &found->histogram;
	found = *array_add(&self->containers) = NEW(struct container_histogram);
	found->label = label;
	found->histogram.layout = self->histogram.layout;
	found->histogram.buckets = must_alloc(found->histogram.layout.count, sizeof(uint64_t));
	map_put(&self->by_label, key, found);
	return &found->histogram;
}

static void open_call(struct latency *self, struct latency_track *track, const struct step *step)
{
	*array_item(&track->calls, step->call_depth) =
		(struct latency_call){ id_of(self, step->function), step->at.context };
}

static void close_call(struct latency *self, const struct latency_track *track,
		       const struct step *close)
{
	const struct latency_call *parent =
		close->call_depth ? &track->calls.at[close->call_depth - 1] : NULL;
	uint32_t parent_id = parent && parent->context == close->at.context ? parent->id : 0;

	/* The filter also passes the roots that -G names, and what --callees adds. */
	if (!measure_begins_call(id_of(self, close->function), parent_id))
		return;
	coverage_add_close(&self->coverage, close);
	if (close->timed)
		histogram_add(&self->histogram, close->duration);
	if (close->timed && self->by_container)
		histogram_add(histogram_of(self, cgroup_label(close->at.task.cgroup)),
			      close->duration);
}

static int by_total(const void *left, const void *right, void *unused)
{
	const struct container_histogram *a = *(void *const *)left, *b = *(void *const *)right;

	return descending(a->histogram.total, b->histogram.total) ?: strcmp(a->label, b->label);
}

void latency_put(struct latency *self, const struct step *step)
{
	if (step->kind == STEP_OPEN && step->frame == FRAME_CALL)
		open_call(self, array_item(&self->tracks, step->track), step);
	else if (step->kind == STEP_CLOSE && step->frame == FRAME_CALL)
		close_call(self, &self->tracks.at[step->track], step);
	else if (step->kind == STEP_END)
		array_sort(&self->containers, by_total, NULL);
}

void latency_deinit(struct latency *self)
{
	array_each(track, &self->tracks)
		free(track->calls.at);
	array_each(each, &self->containers)
		free((*each)->histogram.buckets);
	free(self->histogram.buckets);
	free(self->tracks.at);
	free(self->ids.at);
	free(self->containers.at);
	map_deinit(&self->by_label, free);
}
