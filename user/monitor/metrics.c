/* The monitor's series, capped and expiring, and their text in Prometheus's format. */
#include "monitor/metrics.h"

#include <inttypes.h>
#include <string.h>

/* The text is printable already, so only these two need an escape. */
static char *escaped(const char *text)
{
	char *copy = must_alloc(2 * strlen(text) + 1, 1);

	for (char *out = copy; *text; *out++ = *text++) {
		if (*text == '"' || *text == '\\')
			*out++ = '\\';
	}
	return copy;
}

static char *labels_of(const struct meter_reading *reading)
{
	const struct cgroup *cgroup = reading->cgroup;
	autofree char *function = escaped(reading->function->label);
	autofree char *name = escaped(reading->overflow ? "(overflow)" :
				      cgroup		? cgroup->name :
							  cgroup_label(NULL));

	if (!cgroup || !*cgroup->pod)
		return must_format("function=\"%s\",container=\"%s\"", function, name);

	autofree char *pod = escaped(cgroup->pod);
	autofree char *namespace = escaped(cgroup->namespace);

	return must_format("function=\"%s\",container=\"%s\",pod=\"%s\",namespace=\"%s\"", function,
			   name, pod, namespace);
}

static int compare_labels(const void *labels, const void *series)
{
	return strcmp(labels, (*(struct series *const *)series)->labels);
}

static struct series *series_of(struct metrics *self, const struct meter_reading *reading)
{
	autofree char *labels = labels_of(reading);
	size_t at = self->series.count;
	struct series **found =
		at ? bsearch(labels, self->series.at, at, sizeof(void *), compare_labels) : NULL;

	if (found)
		return *found;
	if (!reading->overflow && self->count >= self->limit)
		return series_of(self, &(struct meter_reading){ reading->function, NULL, true });

	struct series *series = *array_add(&self->series) = NEW(struct series);

	series->labels = must_strdup(labels);
	series->overflow = reading->overflow;
	self->count += !series->overflow;
	for (; at && compare_labels(labels, &self->series.at[at - 1]) < 0; at--)
		self->series.at[at] = self->series.at[at - 1];
	return self->series.at[at] = series;
}

void metrics_add(struct metrics *self, const struct meter_reading *reading, uint64_t now)
{
	struct series *series = series_of(self, reading);

	series->touched = now;
	series->meter.errors += reading->added.errors;
	series->meter.total += reading->added.total;
	for (int i = 0; i < METER_BUCKETS; i++)
		series->meter.buckets[i] += reading->added.buckets[i];
}

void metrics_expire(struct metrics *self, uint64_t time)
{
	size_t kept = 0;

	array_each(series, &self->series) {
		if ((*series)->touched >= time) {
			self->series.at[kept++] = *series;
			continue;
		}
		self->count -= !(*series)->overflow;
		free((*series)->labels);
		free(*series);
	}
	self->series.count = kept;
}

void metrics_deinit(struct metrics *self)
{
	metrics_expire(self, UINT64_MAX);
	free(self->series.at);
}

static void begin(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP bpfgraph_%s %s\n# TYPE bpfgraph_%s %s\n", name, help, name, type);
}

static uint64_t count_calls(const struct series *series)
{
	uint64_t calls = 0;

	for (int i = 0; i < METER_BUCKETS; i++)
		calls += series->meter.buckets[i];
	return calls;
}

static void print_histogram(FILE *out, const struct series *series)
{
	const char *name = "bpfgraph_call_duration_seconds", *labels = series->labels;
	uint64_t calls = 0, total = series->meter.total;

	for (int i = 0; i < METER_BUCKETS - 1; i++) {
		calls += series->meter.buckets[i];
		fprintf(out, "%s_bucket{%s,le=\"%u.%06u\"} %" PRIu64 "\n", name, labels,
			(1U << i) / 1000000, (1U << i) % 1000000, calls);
	}
	calls = count_calls(series);
	fprintf(out, "%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", name, labels, calls);
	fprintf(out, "%s_sum{%s} %" PRIu64 ".%09" PRIu64 "\n", name, labels, total / NS_PER_SECOND,
		total % NS_PER_SECOND);
	fprintf(out, "%s_count{%s} %" PRIu64 "\n", name, labels, calls);
}

static void print_own(const struct metrics *self, FILE *out)
{
	static const char *const causes[LOSSES] = {
		[LOSS_RING_FULL] = "ring_full",
		[LOSS_NO_SLOT] = "no_slot",
		[LOSS_NO_EXIT] = "no_exit",
		[LOSS_GUARD] = "recursion_guard",
	};
	static const char *const outcomes[KEEP_OUTCOMES] = { "saved", "rate_limited", "too_long",
							     "failed" };

	begin(out, "lost_calls_total", "counter",
	      "Calls that were missed; for the recursion guard, at most.");
	for (int i = 0; i < LOSSES; i++) {
		if (causes[i])
			fprintf(out, "bpfgraph_lost_calls_total{cause=\"%s\"} %" PRIu64 "\n",
				causes[i], self->lost[i]);
	}
	begin(out, "recordings_total", "counter", "Root calls that were to be kept, by outcome.");
	for (int i = 0; i < KEEP_OUTCOMES; i++)
		fprintf(out, "bpfgraph_recordings_total{outcome=\"%s\"} %" PRIu64 "\n", outcomes[i],
			self->recordings[i]);
	begin(out, "series", "gauge", "Pairs of function and container, without the overflow.");
	fprintf(out, "bpfgraph_series %u\n", self->count);
	begin(out, "cgroups", "gauge", "Cgroups that the monitor remembers.");
	fprintf(out, "bpfgraph_cgroups %" PRIu64 "\n", self->cgroups);
}

void metrics_print(const struct metrics *self, FILE *out)
{
	begin(out, "calls_total", "counter", "Calls that returned.");
	array_each(series, &self->series)
		fprintf(out, "bpfgraph_calls_total{%s} %" PRIu64 "\n", (*series)->labels,
			count_calls(*series));
	begin(out, "errors_total", "counter", "Calls that returned an errno.");
	array_each(series, &self->series)
		fprintf(out, "bpfgraph_errors_total{%s} %llu\n", (*series)->labels,
			(*series)->meter.errors);
	begin(out, "call_duration_seconds", "histogram", "Time from entry to return.");
	array_each(series, &self->series)
		print_histogram(out, *series);
	print_own(self, out);
}
