/* Adds the durations of chosen functions to histograms. */
#include "analysis/latency.h"

static uint32_t id_of(struct latency *self, const struct function *function)
{
	uint64_t *id = array_item(&self->ids, function->id);

	if (!*id)
		*id = UINT64_C(1) +
		      patterns_measure_id(self->measured, function->name, function->module);
	return *id - 1;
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
	if (close->timed && self->grouping.title)
		histogram_add(
			histogram_of_group(&self->groups,
					   grouping_find(&self->grouping, close->at.task.cgroup,
							 close->at.group),
					   &self->histogram),
			close->duration);
}

static int by_total(const void *left, const void *right, void *unused)
{
	const struct group_histogram *a = left, *b = right;

	if (!a->group || !b->group)
		return !a->group - !b->group;
	return descending(a->histogram.total, b->histogram.total) ?:
		       strcmp(a->group->label, b->group->label);
}

static void sort_groups(struct histogram_groups *groups)
{
	array_sort(groups, by_total, NULL);
	while (groups->count && !stack_top(groups)->group)
		groups->count--;
}

void latency_put(struct latency *self, const struct step *step)
{
	if (step->kind == STEP_OPEN && step->frame == FRAME_CALL)
		open_call(self, array_item(&self->tracks, step->track), step);
	else if (step->kind == STEP_CLOSE && step->frame == FRAME_CALL)
		close_call(self, &self->tracks.at[step->track], step);
	else if (step->kind == STEP_END)
		sort_groups(&self->groups);
}

void latency_deinit(struct latency *self)
{
	array_each(track, &self->tracks)
		free(track->calls.at);
	array_each(each, &self->groups)
		free(each->histogram.buckets);
	free(self->histogram.buckets);
	free(self->tracks.at);
	free(self->ids.at);
	free(self->groups.at);
}
