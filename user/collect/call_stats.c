/* Reads the counts that a collector keeps in the kernel by function and cgroup. */
#include "collect/call_stats.h"

#include "base/text.h"
#include "collect/collector.h"
#include "collect/in_flight.h"

/*
 * A task still runs for a moment after it has left its cgroup for good. If its entry were freed
 * while it added to it, that call would be lost.
 */
#define GRACE NS_PER_SECOND
#define GRACE_WHEN_CROWDED (20 * NS_PER_MS)

struct stats_table {
	const struct collector *collector;
	struct cgroups *cgroups;
	ARRAY(const struct function *) functions;
	struct map previous; /* of struct call_stats: one for each in the kernel's table */
	struct in_flight open;
	ARRAY(struct cgroup *) held; /* those with open calls, which still need their names */
	uint64_t removals; /* of cgroups, as of the last reading */
};

struct stats_table *stats_table_create(const struct collector *collector, struct cgroups *cgroups)
{
	struct stats_table *self = NEW(struct stats_table);

	*self = (struct stats_table){ collector, cgroups };
	self->open = (struct in_flight){ &collector->source, collector->start_times,
					 collector->request.needs & HAS_SLEEP_TIMES };
	return self;
}

int stats_table_add_functions(struct stats_table *self, struct live_names *names)
{
	const struct collector *collector = self->collector;
	int error = 0;

	for (uint32_t number = self->functions.count;
	     number < collector->plan->points.count && !error; number++) {
		const struct function *function =
			live_names_function(names, &collector->plan->points.at[number]);
		const struct stats_key overflow = { OVERFLOW_CGROUP, number };

		*array_add(&self->functions) = function;
		error = bpf_map_update_elem(collector->call_stats, &overflow,
					    &(struct call_stats){}, BPF_ANY);
	}
	return error ? fail_errno(error, "cannot set up the kernel's counters") : 0;
}

void stats_table_destroy(struct stats_table *self)
{
	if (!self)
		return;
	free(self->functions.at);
	free(self->held.at);
	map_deinit(&self->previous, free);
	in_flight_deinit(&self->open);
	free(self);
}

bool stats_table_is_crowded(const struct stats_table *self)
{
	uint64_t size = self->collector->request.options->stats_room;
	uint64_t room = size - MIN(size, self->previous.count);
	uint64_t gone = self->cgroups->removals - self->removals;

	/* The second bound keeps the cost of reading a full table in step with the removals. */
	return gone * self->functions.count > MAX(room / 4, size / 32);
}

static uint64_t place_of(uint64_t cgroup, uint64_t function)
{
	return cgroup * MAX_STATS_FUNCTIONS + function;
}

static void read_entry(struct stats_table *self, const struct stats_key *key, uint64_t dead_before,
		       struct stats_readings *readings)
{
	bool overflow = key->cgroup == OVERFLOW_CGROUP;
	struct cgroup *cgroup = overflow ? NULL : cgroups_find(self->cgroups, key->cgroup);
	bool dead = cgroup && cgroup->removed_at && cgroup->removed_at < dead_before;
	uint64_t place = key->group.form ? text_hash((const char *)key, sizeof(*key)) :
					   place_of(key->cgroup, key->function);
	int map = self->collector->call_stats;
	const struct collector *collector = self->collector;
	const struct group *group = key->group.form ?
					    verdicts_group(collector->request.verdicts,
							   collector->group_texts, &key->group) :
					    NULL;
	struct call_stats now;

	if ((dead ? bpf_map_lookup_and_delete_elem : bpf_map_lookup_elem)(map, key, &now))
		return;

	struct call_stats *before = map_get(&self->previous, place) ?: NEW(struct call_stats);
	struct stats_reading *reading = array_add(readings);

	*reading = (struct stats_reading){ self->functions.at[key->function], cgroup, overflow,
					   .group = group };
	stats_add_difference(&reading->added, &now, before);
	*before = now;
	map_put(&self->previous, place, before);
	if (dead) {
		map_remove(&self->previous, place);
		free(before);
	}
}

static int read_open_calls(struct stats_table *self, struct stats_readings *readings)
{
	int error = in_flight_read(&self->open, kernel_now(self->collector->plan->kernel));
	autofree struct map ends = {}; /* by place: the index of its reading, plus 1 */

	array_each(cgroup, &self->held)
		(*cgroup)->holds--;
	self->held.count = 0;
	array_each(call, &self->open.calls) {
		uint64_t place = place_of(call->cgroup, call->function);

		if (!map_get(&ends, place)) {
			struct cgroup *cgroup = cgroups_find(self->cgroups, call->cgroup);

			*array_add(readings) =
				(struct stats_reading){ self->functions.at[call->function],
							cgroup };
			map_put(&ends, place, (void *)readings->count);
			if (cgroup)
				(*array_add(&self->held) = cgroup)->holds++;
		}

		struct stats_reading *reading = &readings->at[(size_t)map_get(&ends, place) - 1];

		reading->in_flight++;
		reading->oldest = MAX(reading->oldest, call->age);
	}
	return error;
}

int stats_table_read(struct stats_table *self, struct stats_readings *readings)
{
	uint64_t dead_before =
		clock_now() - (stats_table_is_crowded(self) ? GRACE_WHEN_CROWDED : GRACE);
	autofree ARRAY(struct stats_key) keys = {};
	struct stats_key next;

	self->removals = self->cgroups->removals;

	/*
	 * Open calls come first. One that returns now is then in its entry, and no call is missing
	 * from both.
	 */
	int error = read_open_calls(self, readings);

	/* Deleting a key would start the walk over, so the keys come first. */
	while (bpf_map_get_next_key(self->collector->call_stats, stack_top(&keys), &next) == 0)
		*array_add(&keys) = next;
	array_each(key, &keys)
		read_entry(self, key, dead_before, readings);
	return error;
}

void stats_add_difference(struct call_stats *sum, const struct call_stats *now,
			  const struct call_stats *before)
{
	sum->errors += now->errors - before->errors;
	sum->total += now->total - before->total;
	for (int i = 0; i < STATS_BUCKETS; i++)
		sum->buckets[i] += now->buckets[i] - before->buckets[i];
}
