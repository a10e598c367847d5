/* Reads the counts that a collector keeps in the kernel by function and cgroup. */
#include "capture/meters.h"

#include "base/log.h"

/* The bits of the register that hold the result, or 0 if no result is an error. */
static uint64_t result_mask(const struct function *function)
{
	for (int bits = 8; bits <= 64; bits *= 2) {
		uint64_t mask = UINT64_MAX >> (64 - bits);

		if (retval_error(mask, function->prototype))
			return mask;
	}
	return 0;
}

int meters_prepare(struct meters *self)
{
	struct live *live = self->live;
	int error = 0;

	for (uint32_t number = 0; number < live->plan.points.count && !error; number++) {
		const struct function *function =
			live_names_function(&live->names, &live->plan.points.at[number]);
		const struct meter_key overflow = { OVERFLOW_CGROUP, number };
		uint64_t mask = result_mask(function);

		*array_add(&self->functions) = function;
		error = bpf_map_update_elem(live->collector->result_masks, &number, &mask, BPF_ANY);
		error = error ?:
				bpf_map_update_elem(live->collector->meters, &overflow,
						    &(struct meter){}, BPF_ANY);
	}
	return error ? fail_errno(error, "cannot set up the kernel's counters") : 0;
}

void meters_deinit(struct meters *self)
{
	free(self->functions.at);
	map_deinit(&self->previous, free);
}

static bool read_meter(struct meters *self, const struct meter_key *key, uint64_t dead_before,
		       struct meter_reading *reading)
{
	bool overflow = key->cgroup == OVERFLOW_CGROUP;
	const struct cgroup *cgroup =
		overflow ? NULL : cgroups_find(&self->live->cgroups, key->cgroup);
	bool dead = cgroup && cgroup->removed_at && cgroup->removed_at < dead_before;
	uint64_t place = key->cgroup * MAX_METERED_FUNCTIONS + key->function;
	int map = self->live->collector->meters;
	struct meter now;

	if ((dead ? bpf_map_lookup_and_delete_elem : bpf_map_lookup_elem)(map, key, &now))
		return false;

	struct meter *before = map_get(&self->previous, place) ?: NEW(struct meter);

	*reading = (struct meter_reading){ self->functions.at[key->function],
					   cgroup,
					   overflow,
					   { now.errors - before->errors,
					     now.total - before->total } };
	for (int i = 0; i < METER_BUCKETS; i++)
		reading->added.buckets[i] = now.buckets[i] - before->buckets[i];
	*before = now;
	map_put(&self->previous, place, before);
	if (dead) {
		map_remove(&self->previous, place);
		free(before);
	}
	return true;
}

void meters_read(struct meters *self, uint64_t dead_before,
		 void (*take)(void *context, const struct meter_reading *reading), void *context)
{
	ARRAY(struct meter_key) keys = {};
	struct meter_reading reading;
	struct meter_key next;

	/* Deleting a key would start the walk over, so the keys come first. */
	while (bpf_map_get_next_key(self->live->collector->meters,
				    keys.count ? &keys.at[keys.count - 1] : NULL, &next) == 0)
		*array_add(&keys) = next;
	array_each(key, &keys) {
		if (read_meter(self, key, dead_before, &reading))
			take(context, &reading);
	}
	free(keys.at);
}
