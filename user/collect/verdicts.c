/* Compiles what the kernel needs to judge and group calls, and puts it in the collector's maps. */
#include "collect/verdicts.h"

#include <sys/random.h>

#include "base/text.h"

void verdicts_deinit(struct verdicts *self)
{
	free(self->facts.at);
	free(self->sets.at);
	map_deinit(&self->set_numbers, NULL);
}

static uint32_t add_set(struct verdicts *self, const struct call_programs *programs)
{
	uint64_t key = text_hash((const char *)programs, sizeof(*programs));
	void *known;

	if (map_find(&self->set_numbers, key, known,
		     memcmp(&self->sets.at[(size_t)known - 1], programs, sizeof(*programs)) == 0))
		return (size_t)known - 1;
	*array_add(&self->sets) = *programs;
	map_put(&self->set_numbers, key, (void *)self->sets.count);
	return self->sets.count - 1;
}

static struct function_facts describe(struct verdicts *self, struct live_names *names,
				      struct probe_point *point, bool among_few)
{
	bool fails_root =
		self->samples && self->test.error && answers_by_message(point->symbol->name);
	bool held = self->holds && ((point->roles & ROLE_ROOT) || fails_root);
	struct binding binding = {};

	point->judged = held;
	if (!held && !self->binder && !self->wants_masks)
		return (struct function_facts){};

	struct function *function = live_names_function(names, point);

	if (self->binder)
		binder_bind(self->binder, function, true, false, &binding);
	/* That check reads the function's code, which is too slow for thousands that need no types.
	 */
	if (binding.uses_prototype || (among_few && (held || binding.applies || self->wants_masks)))
		live_names_confirm(names, point);
	if (binding.applies)
		binder_bind(self->binder, function, true, true, &binding);
	point->judged |= binding.applies;
	self->by_type = self->by_type.kind ? self->by_type : binding.by_type;
	return (struct function_facts){
		retval_error_mask(function->prototype),
		add_set(self, &binding.kernel),
		fetch_mask(function->prototype) & (FETCH_SYSCALL | FETCH_STACK_ARGS),
		(int32_t)self->samples,
		fails_root,
	};
}

int verdicts_add(struct verdicts *self, struct live_names *names, struct plan *plan, size_t first)
{
	bool among_few = plan->rooted || plan->points.count <= WIDE_PLAN;

	self->facts.count = first;
	for (size_t i = first; i < plan->points.count; i++)
		*array_add(&self->facts) = describe(self, names, &plan->points.at[i], among_few);
	if (!self->binder)
		return 0;
	if (self->sets.count > MAX_PROGRAM_SETS || self->binder->store.ops.count > MAX_OPS)
		return fail(E2BIG, "the expressions compile differently for too many of these "
				   "functions; choose fewer");
	return binder_report(self->binder, !names->selection->awaited.count);
}

struct verdict_config verdicts_config(const struct verdicts *self)
{
	const struct binder *binder = self->binder;
	struct verdict_config config = {
		.slower_than = self->test.slower_than,
		.error = self->test.error,
		.any = binder || self->holds,
		.holds = self->holds,
	};

	if (!binder)
		return config;
	config.evaluates = true;
	config.each_call = filters_judge_each_call(binder->functions);
	config.at_entry = binder->asked->where.count != 0;
	config.at_exit = expressions_mention_exit(&binder->asked->where);
	config.groups = binder->groups_in_kernel;
	config.judged_depth =
		config.groups || (config.each_call && config.at_exit) ? JUDGED_DEPTH : 1;
	/* A term such as "ret[count]" can be of any call. */
	array_each(expression, &binder->asked->shown)
		config.judged_depth =
			(*expression)->mentions_exit ? JUDGED_DEPTH : config.judged_depth;
	/* A call that the agent takes out may leave one beneath it that passes as a root. */
	if (config.each_call && config.at_exit)
		config.slower_than = config.error = 0;
	getrandom(&config.hash_seed, sizeof(config.hash_seed), GRND_INSECURE);
	return config;
}

static int upload(int map, const void *values, size_t count)
{
	autofree uint32_t *keys = must_alloc(count + 1, sizeof(*keys));

	for (uint32_t i = 0; i < count; i++)
		keys[i] = i;
	return count ? bpf_map_update_batch(map, keys, values, &(uint32_t){ count }, NULL) : 0;
}

int verdicts_upload(const struct verdicts *self, const struct verdict_maps *maps)
{
	const struct program_store *store = self->binder ? &self->binder->store : NULL;
	int error = 0;

	if (store)
		error = upload(maps->ops, store->ops.at, MIN(store->ops.count, MAX_OPS)) ?:
				upload(maps->globs, store->globs.at, store->globs.count) ?:
				upload(maps->sets, self->sets.at, self->sets.count);
	if (!error && (store || self->holds || self->wants_masks))
		error = upload(maps->facts, self->facts.at, self->facts.count);
	return error ? fail_errno(error, "cannot tell the kernel which calls to keep") : 0;
}

const struct group *verdicts_group(const struct verdicts *self, int texts,
				   const struct group_key *key)
{
	struct groups *groups = &self->binder->code->groups;
	union readings_buffer buffer;
	char text[TERM_TEXT_SIZE + 1] = "";

	readings_clear(&buffer);
	if (key->form == BY_NUMBER)
		return reading_group(groups,
				     readings_add(&buffer, 0, &key->value, sizeof(key->value)),
				     &self->by_type);
	if (key->form != BY_TEXT || bpf_map_lookup_elem(texts, &key->value, text))
		return groups_find(
			groups, key->form == BY_OVERFLOW ? GROUP_OVERFLOW : GROUP_UNKNOWN, NULL, 0);
	return reading_group(
		groups,
		readings_add(&buffer, 0, text,
			     self->by_type.kind == TYPE_IPV6 ? IPV6_SIZE : strlen(text) + 1),
		&self->by_type);
}
