/* The monitor's series, capped and expiring, and their text in Prometheus's format. */
#include "monitor/metrics.h"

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

static char *labels_of(const struct stats_reading *reading)
{
	const struct cgroup *cgroup = reading->cgroup;
	autofree char *function = escaped(reading->function->label);
	autofree char *name = escaped(reading->overflow ? "(overflow)" :
				      cgroup		? cgroup->name :
							  cgroup_label(NULL));
	char *labels = must_format("function=\"%s\",container=\"%s\"", function, name);

	if (cgroup && *cgroup->pod) {
		autofree char *pod = escaped(cgroup->pod);
		autofree char *namespace = escaped(cgroup->namespace);

		must_append(&labels, ",pod=\"%s\",namespace=\"%s\"", pod, namespace);
	}
	if (reading->group) {
		autofree char *value = escaped(reading->group->label);

		must_append(&labels, ",by=\"%s\"", value);
	}
	return labels;
}

static int compare_labels(const void *labels, const void *series)
{
	return strcmp(labels, (*(struct series *const *)series)->labels);
}

static struct series **find(const struct metrics *self, const char *labels)
{
	if (!self->series.count)
		return NULL;
	return bsearch(labels, self->series.at, self->series.count, sizeof(void *), compare_labels);
}

static struct series *find_for(const struct metrics *self, const struct stats_reading *reading)
{
	autofree char *labels = labels_of(reading);
	struct series **found = find(self, labels);

	return found ? *found : NULL;
}

static struct series *create(struct metrics *self, const struct stats_reading *reading)
{
	size_t at = self->series.count;
	struct series *series = *array_add(&self->series) = NEW(struct series);

	series->labels = labels_of(reading);
	series->function = reading->function;
	series->overflow = reading->overflow;
	self->count += !series->overflow;
	for (; at && compare_labels(series->labels, &self->series.at[at - 1]) < 0; at--)
		self->series.at[at] = self->series.at[at - 1];
	return self->series.at[at] = series;
}

static struct series *overflow_of(struct metrics *self, const struct function *function)
{
	const struct stats_reading reading = { function, NULL, true };

	return find_for(self, &reading) ?: create(self, &reading);
}

static uint64_t count_calls(const struct call_stats *stats)
{
	uint64_t calls = 0;

	for (int i = 0; i < STATS_BUCKETS; i++)
		calls += stats->buckets[i];
	return calls;
}

static bool is_scraped(const struct series *series)
{
	return count_calls(&series->stats) == count_calls(&series->scraped);
}

static void destroy(struct series *series)
{
	free(series->labels);
	free(series);
}

/* What no scrape has seen moves to the overflow, so that a function's sum stays true. */
static void retire(struct metrics *self, struct series *series)
{
	if (!is_scraped(series))
		stats_add_difference(&overflow_of(self, series->function)->stats, &series->stats,
				     &series->scraped);

	struct series **place = find(self, series->labels);
	struct series **last = &self->series.at[--self->series.count];

	memmove(place, place + 1, (last - place) * sizeof(*place));
	self->count--;
	destroy(series);
}

static bool is_alive(const struct stats_reading *reading)
{
	return !reading->cgroup || !reading->cgroup->removed_at || reading->in_flight;
}

static void add(struct series *series, const struct stats_reading *reading, uint64_t now)
{
	stats_add_difference(&series->stats, &reading->added, &(struct call_stats){});
	series->in_flight += reading->in_flight;
	series->oldest = MAX(series->oldest, reading->oldest);
	series->alive |= is_alive(reading);
	series->touched = now;
}

/* The first to evict come last: those scraped already, and among them the longest dead. */
static int by_eviction_order(const void *left, const void *right, void *unused)
{
	const struct series *a = *(struct series *const *)left, *b = *(struct series *const *)right;

	if (is_scraped(a) != is_scraped(b))
		return is_scraped(a) ? 1 : -1;
	return (a->touched < b->touched) - (a->touched > b->touched);
}

static void list_dead(const struct metrics *self, struct series_list *dead)
{
	array_each(series, &self->series) {
		if (!(*series)->alive && !(*series)->overflow)
			*array_add(dead) = *series;
	}
}

/* Gives series to the readings of live containers, or else to those of dead ones. */
static void admit(struct metrics *self, const struct stats_readings *newcomers, bool alive,
		  uint64_t now)
{
	autofree struct series_list dead = {};

	if (self->count + newcomers->count > self->limit)
		list_dead(self, &dead);
	array_sort(&dead, by_eviction_order, NULL);
	array_each(reading, newcomers) {
		if (is_alive(reading) != alive)
			continue;

		struct series *series = find_for(self, reading);

		if (!series && self->count >= self->limit && dead.count &&
		    (alive || is_scraped(dead.at[dead.count - 1])))
			retire(self, dead.at[--dead.count]);
		if (!series)
			series = self->count < self->limit ? create(self, reading) :
							     overflow_of(self, reading->function);
		add(series, reading, now);
	}
}

void metrics_update(struct metrics *self, const struct stats_readings *readings, uint64_t now)
{
	autofree struct stats_readings newcomers = {};

	array_each(series, &self->series) {
		(*series)->in_flight = (*series)->oldest = 0;
		(*series)->alive = false;
	}
	array_each(reading, readings) {
		struct series *series = reading->overflow ? overflow_of(self, reading->function) :
							    find_for(self, reading);

		if (series)
			add(series, reading, now);
		else if (reading->in_flight || count_calls(&reading->added))
			*array_add(&newcomers) = *reading;
	}
	admit(self, &newcomers, true, now);
	admit(self, &newcomers, false, now);
	self->updates++;
}

void metrics_expire(struct metrics *self, uint64_t time)
{
	autofree struct series_list dead = {};

	list_dead(self, &dead);
	array_each(series, &dead) {
		if ((*series)->touched < time)
			retire(self, *series);
	}
}

void metrics_note_scrape(struct metrics *self)
{
	array_each(series, &self->series)
		(*series)->scraped = (*series)->stats;
}

void metrics_deinit(struct metrics *self)
{
	array_each(series, &self->series)
		destroy(*series);
	free(self->series.at);
}

static void begin(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP bpfgraph_%s %s\n# TYPE bpfgraph_%s %s\n", name, help, name, type);
}

static void print_seconds(FILE *out, const char *name, const struct series *series, uint64_t time)
{
	fprintf(out, "bpfgraph_%s{%s} %" PRIu64 ".%09" PRIu64 "\n", name, series->labels,
		time / NS_PER_SECOND, time % NS_PER_SECOND);
}

static void print_histogram(FILE *out, const struct series *series)
{
	const char *name = "bpfgraph_call_duration_seconds", *labels = series->labels;
	uint64_t calls = 0;

	for (int i = 0; i < STATS_BUCKETS - 1; i++) {
		calls += series->stats.buckets[i];
		fprintf(out, "%s_bucket{%s,le=\"%u.%06u\"} %" PRIu64 "\n", name, labels,
			(1U << i) / 1000000, (1U << i) % 1000000, calls);
	}
	calls = count_calls(&series->stats);
	fprintf(out, "%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", name, labels, calls);
	print_seconds(out, "call_duration_seconds_sum", series, series->stats.total);
	fprintf(out, "%s_count{%s} %" PRIu64 "\n", name, labels, calls);
}

static void print_own(const struct metrics *self, FILE *out)
{
	static const char *const outcomes[KEEP_OUTCOMES] = { "saved", "rate_limited", "too_long",
							     "failed" };

	begin(out, "lost_calls_total", "counter",
	      "Calls that were missed; for the recursion guard, at most.");
	for (int i = 0; i < LOSSES; i++) {
		if (loss_names[i].in_metrics)
			fprintf(out, "bpfgraph_lost_calls_total{cause=\"%s\"} %" PRIu64 "\n",
				loss_names[i].key, self->lost[i]);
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
			count_calls(&(*series)->stats));
	begin(out, "errors_total", "counter", "Calls that returned an errno.");
	array_each(series, &self->series)
		fprintf(out, "bpfgraph_errors_total{%s} %llu\n", (*series)->labels,
			(*series)->stats.errors);
	begin(out, "call_duration_seconds", "histogram", "Time from entry to return.");
	array_each(series, &self->series)
		print_histogram(out, *series);
	begin(out, "calls_in_flight", "gauge", "Calls that have begun and not returned.");
	array_each(series, &self->series)
		fprintf(out, "bpfgraph_calls_in_flight{%s} %" PRIu64 "\n", (*series)->labels,
			(*series)->in_flight);
	begin(out, "oldest_call_age_seconds", "gauge", "Age of the oldest call in flight, or 0.");
	array_each(series, &self->series)
		print_seconds(out, "oldest_call_age_seconds", *series, (*series)->oldest);
	print_own(self, out);
}
