/* Stores compiled expressions, builds the tables of their globs, and runs them in the agent. */
#include "expression/programs.h"

#include "base/text.h"
#include "model/evaluator.h"

void program_store_deinit(struct program_store *self)
{
	free(self->ops.at);
	free(self->globs.at);
	map_deinit(&self->starts, NULL);
	map_deinit(&self->glob_numbers, NULL);
}

uint32_t program_store_add(struct program_store *self, const struct op_list *ops)
{
	size_t size = ops->count * sizeof(*ops->at);
	uint64_t key = text_hash((const char *)ops->at, size);
	void *start;

	if (!self->ops.count)
		*array_add(&self->ops) = (struct machine_op){ DO_END };
	if (map_find(&self->starts, key, start,
		     (uintptr_t)start + ops->count <= self->ops.count &&
			     memcmp(self->ops.at + (uintptr_t)start, ops->at, size) == 0))
		return (uintptr_t)start;
	map_put(&self->starts, key, (void *)self->ops.count);
	array_each(op, ops)
		*array_add(&self->ops) = *op;
	return self->ops.count - ops->count;
}

static void set_state(__u64 states[2], size_t state)
{
	states[state / 64] |= UINT64_C(1) << state % 64;
}

/* `at` follows the '['. Returns what follows the ']', or NULL. */
static const uint8_t *take_class(const uint8_t *at, bool accepted[256])
{
	bool negated = *at == '!' || *at == '^';
	const uint8_t *first = at += negated;

	memset(accepted, negated, 256);
	for (; *at != ']' || at == first; at++) {
		if (!*at)
			return NULL;

		unsigned int least = *at;

		at += at[1] == '-' && at[2] && at[2] != ']' ? 2 : 0;
		for (; least <= *at; least++)
			accepted[least] = !negated;
	}
	return at + 1;
}

static int fill_table(struct glob_table *table, const uint8_t *at, size_t size, bool is_glob)
{
	size_t length = 0;

	for (const uint8_t *end = at + size; at < end;) {
		bool accepted[256] = {};
		uint8_t byte = *at++;

		if (is_glob && byte == '*') {
			set_state(table->loops, length);
			continue;
		}
		if (is_glob && byte == '[')
			at = take_class(at, accepted);
		else if (is_glob && byte == '?')
			memset(accepted, true, sizeof(accepted));
		else
			accepted[is_glob && byte == '\\' && at < end ? *at++ : byte] = true;
		if (!at || ++length > GLOB_LENGTH)
			return at ? -E2BIG : -EINVAL;
		for (size_t each = 0; each < ARRAY_SIZE(accepted); each++) {
			if (accepted[each])
				set_state(table->advances[each], length);
		}
	}
	set_state(table->final, length);
	return 0;
}

int program_store_add_glob(struct program_store *self, const char *text, size_t size, bool is_glob)
{
	uint64_t key = (uintptr_t)text << 1 | is_glob;
	size_t known = (uintptr_t)map_get(&self->glob_numbers, key);

	if (known)
		return (int)known - 1;
	if (self->globs.count == MAX_GLOBS)
		return -ENOSPC;

	struct glob_table table = {};
	int error = fill_table(&table, (const uint8_t *)text, size, is_glob);

	if (error)
		return error;
	*array_add(&self->globs) = table;
	map_put(&self->glob_numbers, key, (void *)self->globs.count);
	return (int)self->globs.count - 1;
}

/* The agent's programs load nothing, and match only strings that it has itself put in the inputs.
 */
static long machine_read(void *to, __u32 size, __u64 address, int string)
{
	size_t length = string ? strnlen((const char *)address, size - 1) : size;

	memcpy(to, (const void *)address, length);
	return string ? (long)length + 1 : 0;
}

static const struct glob_table *machine_glob(const void *context, __u32 number)
{
	return &((const struct program_store *)context)->globs.at[number];
}

bool program_store_run(const struct program_store *self, struct machine *machine, uint32_t start)
{
	machine_start(machine, start);
	while (!machine_step(machine, &self->ops.at[machine->at], self))
		continue;
	return !machine->failed[0];
}
