/* The small shared helpers. */
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/parse.h"
#include "base/text.h"
#include "kernel/deny.h"
#include "unit.h"

TEST(a_map_agrees_with_an_array)
{
	enum { KEYS = 300 };
	static char values[KEYS];
	void *expected[KEYS] = {};
	struct map map = {};
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		uint32_t key = random_below(&seed, KEYS), probe = random_below(&seed, KEYS);

		expected[key] = random_below(&seed, 2) ? &values[probe] : NULL;
		if (expected[key])
			map_put(&map, key, expected[key]);
		else
			map_remove(&map, key);
		assert_ptr_equal(map_get(&map, probe), expected[probe]);
	}
	map_deinit(&map, NULL);
}

TEST(quantities_are_parsed_exactly_or_refused)
{
	uint64_t value;

	assert_true(parse_time("1.5ms", 0, &value) && value == 1500000);
	assert_true(parse_time(".25 s", 0, &value) && value == 250 * NS_PER_MS);
	assert_true(parse_time("2", NS_PER_SECOND, &value) && value == 2 * NS_PER_SECOND);
	assert_true(parse_size("4k", &value) && value == 4096);
	assert_false(parse_time("10", 0, &value));
	assert_false(parse_time("-1s", 0, &value));
	assert_false(parse_time("1,5ms", 0, &value));
	assert_false(parse_time("99999999999999999h", 0, &value));
	assert_false(parse_size("4X", &value));
	assert_false(parse_number("7x", 0, 9, &value));
}

TEST(controls_and_broken_characters_become_question_marks)
{
	char text[] = "a\033[m\n\xc2\x9b\xe2\x80\xae\xc0\xafé\xe2\x82";

	text_make_printable(text, strlen(text));
	assert_string_equal(text, "a?[m????????é??");
}

TEST(the_deny_list_takes_primitives_and_spares_their_users)
{
	assert_non_null(deny_reason("rcu_read_unlock_special", false));
	assert_non_null(deny_reason("__rcu_read_lock", false));
	assert_non_null(deny_reason("_raw_spin_lock_irqsave", false));
	assert_non_null(deny_reason("rcu_note_context_switch.part.0", false));
	assert_null(deny_reason("__d_lookup_rcu", false));
	assert_null(deny_reason("mutex_lock", false));
	assert_null(deny_reason("_", false));
}

TEST(the_floor_of_a_key_is_the_last_item_up_to_it)
{
	ARRAY(uint64_t) keys = {};

	assert_null(array_floor(&keys, 5));
	*array_add(&keys) = 5;
	*array_add(&keys) = 5;
	*array_add(&keys) = 9;
	assert_null(array_floor(&keys, 4));
	assert_ptr_equal(array_floor(&keys, 5), &keys.at[1]);
	assert_ptr_equal(array_floor(&keys, 8), &keys.at[1]);
	assert_ptr_equal(array_floor(&keys, UINT64_MAX), &keys.at[2]);
	free(keys.at);
}
