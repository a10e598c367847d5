/* Turns the kernel's counts of skipped programs into a bound on the calls that a trace lacks. */
#include "collect/guard.h"

struct estimate {
	uint64_t skipped; /* calls that no program saw */
	uint64_t rootless; /* calls that were dropped, although their root may be among those */
	uint64_t in_kprobe;
	uint64_t interrupts; /* whose calls the kernel skipped and did not count */
	uint64_t unfollowed;
};

/* Free `misses->entry` whatever the result. */
static int read_misses(const struct collector *collector, struct misses *misses)
{
	const struct attachment *attachment = &collector->attachment;
	int error = 0;

	*misses =
		(struct misses){ must_alloc(attachment->sets.count * MAX_COPIES, sizeof(uint64_t)),
				 attachment->sets.count };
	for (size_t set = 0; set < attachment->sets.count; set++) {
		for (uint32_t copy = 0; copy < collector->plan->entry_copies; copy++)
			error = error ?:
					program_misses(attachment->sets.at[set].entry[copy],
						       &misses->entry[set * MAX_COPIES + copy]);
	}
	array_each(kprobes, &attachment->kprobe_links) {
		uint64_t missed = 0;

		error = error ?: compat_link_misses(kprobes->link, &missed);
		misses->no_room[kprobes->role] += missed;
	}
	return error;
}

static int explain_failure(int error)
{
	return fail_errno(error, "cannot read the kernel's count of skipped calls, so any "
				 "number may be missing");
}

int guard_watch_programs(const struct guard *self)
{
	const struct collector *collector = self->collector;

	for (int role = 0; role < SESSION_ROLES; role++) {
		int program = collector->attachment.sessions[role];
		struct program_counters counters = {};
		int error = program < 0 ? 0 :
					  probes_find_counters(&collector->plan->kernel->probes,
							       program, &counters);

		if (error)
			return error;
		collector->state->miss_counters[role] = counters.misses;
	}
	return 0;
}

int guard_init(struct guard *self, const struct collector *collector)
{
	*self = (struct guard){ collector };

	int error = guard_watch_programs(self);

	if (error)
		return error;
	error = read_misses(collector, &self->at_start) ?: collector_count_skips(collector);
	return error ? explain_failure(error) : 0;
}

void guard_deinit(struct guard *self)
{
	free(self->at_start.entry);
	*self = (struct guard){};
}

/* The calls that were dropped for want of a root: in interrupts, and in tasks if `in_tasks`. */
static int count_rootless(const struct collector *collector, bool in_tasks, uint64_t *rootless)
{
	const struct drain_source *source = &collector->source;
	uint32_t end = in_tasks ? slots_in_use(source) : FIRST_TASK_SLOT(source->cpus);

	for (uint32_t index = 1; index < end; index++) {
		struct slot slot;
		int error = bpf_map_lookup_elem(source->slots, &index, &slot);

		if (error)
			return error;
		*rootless += slot.rootless;
	}
	return 0;
}

/*
 * Two bounds hold, and we take the smaller. A missed call was skipped by every copy, so there are
 * no more than the copy with the fewest skips has. It was also skipped by the first copy, and was
 * not among those that a later copy `rescued`.
 */
static uint64_t skipped_by_copies(const struct guard *self, const struct misses *now,
				  uint64_t rescued, bool *root_missed)
{
	const struct collector *collector = self->collector;
	uint64_t by_first = 0, by_least = 0;

	for (size_t set = 0; set < collector->attachment.sets.count; set++) {
		static const uint64_t none[MAX_COPIES];
		const uint64_t *from = set < self->at_start.sets ?
					       &self->at_start.entry[set * MAX_COPIES] :
					       none,
			       *to = &now->entry[set * MAX_COPIES];
		uint64_t least = UINT64_MAX;

		for (uint32_t copy = 0; copy < collector->plan->entry_copies; copy++)
			least = MIN(least, to[copy] - from[copy]);
		by_first += to[0] - from[0];
		by_least += least;
		*root_missed |= least && collector->attachment.sets.at[set].has_root;
	}
	return MIN(by_least + collector->state->merged, by_first - MIN(rescued, by_first));
}

static int estimate(const struct guard *self, struct estimate *found)
{
	const struct collector *collector = self->collector;
	const struct collector_state *state = collector->state;
	const uint64_t *no_room_before = self->at_start.no_room;
	uint64_t rescued = 0;
	bool root_missed = false;
	struct misses now;

	/* Read first, as every rescue follows a miss. */
	for (uint32_t cpu = 0; cpu < collector->source.cpus; cpu++)
		rescued += state->cpus[cpu].rescued;

	int error = read_misses(collector, &now);
	uint64_t by_copies = skipped_by_copies(self, &now, rescued, &root_missed);
	uint64_t roots_without_room = now.no_room[SESSION_ROOTS] - no_room_before[SESSION_ROOTS];

	free(now.entry);
	for (uint32_t cpu = 0; cpu < collector->source.cpus; cpu++) {
		found->in_kprobe += state->skips[cpu].wanted;
		found->interrupts += state->skips[cpu].interrupts;
	}
	found->skipped = by_copies + found->in_kprobe + roots_without_room +
			 now.no_room[SESSION_OTHERS] - no_room_before[SESSION_OTHERS];
	/*
	 * The calls beneath a missed root are dropped as rootless. A kprobe that is skipped in an
	 * interrupt needs no such allowance: the calls beneath it are skipped and counted too.
	 */
	if (!error && collector->plan->rooted && (roots_without_room || (root_missed && by_copies)))
		error = count_rootless(collector, roots_without_room || state->crowded,
				       &found->rootless);
	error = error ?: collector_hook_misses(collector, &found->unfollowed);
	return error ? explain_failure(error) : 0;
}

int guard_bound(const struct guard *self, uint64_t *calls)
{
	struct estimate found = {};
	int error = estimate(self, &found);

	*calls = found.skipped + found.rootless + found.interrupts;
	return error;
}

int guard_finish(const struct guard *self, uint64_t *calls)
{
	struct estimate found = {};
	int error = collector_count_skips(self->collector);

	error = error ? explain_failure(error) : estimate(self, &found);
	*calls = error || found.interrupts ? UNKNOWN_COUNT : found.skipped + found.rootless;
	if (error)
		return error;
	if (found.interrupts)
		notice("%" PRIu64 " interrupts landed inside a probe, where kprobe.multi skips any "
		       "traced calls that they make; this kernel does not count those calls",
		       found.interrupts);
	if (found.unfollowed)
		notice("the recursion guard may have hidden up to %" PRIu64 " execs or renames",
		       found.unfollowed);
	if (found.rootless)
		notice("the recursion guard may have hidden a root, so its figure counts the "
		       "%" PRIu64 " calls that were seen outside one",
		       found.rootless);
	if (found.in_kprobe)
		notice("kprobe.multi skips the calls of an interrupt that lands inside a probe; "
		       "the recursion guard's figure counts them");
	return 0;
}
