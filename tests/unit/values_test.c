/* The notation of arguments and return values. */
#include "model/values.h"

#include <string.h>

#include "base/alloc.h"
#include "unit.h"

static const struct value_style plain, hex = { .hex = true }, pretty = { .pretty = true };

TEST(return_values_follow_their_types)
{
	static const struct {
		struct value_type type;
		uint64_t word;
		const struct value_style *style;
		const char *text;
		int error;
	} cases[] = {
		{ { TYPE_SIGNED, 4 }, 0xdeadbeefffffffea, &plain, "-22", 22 },
		{ { TYPE_SIGNED, 4 }, 0xdeadbeefffffffea, &hex, "0xffffffea", 22 },
		{ { TYPE_SIGNED, 4 }, 0xfffffe00, &pretty, "-ERESTARTSYS", 512 },
		{ { TYPE_SIGNED, 8 }, 0xffffffea, &plain, "4294967274", 0 },
		{ { TYPE_UNSIGNED, 4 }, UINT64_MAX, &plain, "0xffffffff", 0 },
		{ { TYPE_UNSIGNED, 8 }, -12, &pretty, "-ENOMEM", 12 },
		{ { TYPE_BOOL, 1 }, 0xff00, &plain, "false", 0 },
		{ { TYPE_POINTER, 8 }, -2, &plain, "0xfffffffffffffffe", 2 },
		{ { TYPE_POINTER, 8 }, -2, &pretty, "ERR_PTR(-ENOENT)", 2 },
		{ { TYPE_POINTER, 8 }, 0, &pretty, "NULL", 0 },
		{ { TYPE_STRUCT, 16 }, 0x69380649, &plain, "0x69380649(trunc)", 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct prototype prototype = { .result = cases[i].type };
		char text[RETVAL_TEXT_SIZE];

		assert_true(retval_format(text, cases[i].word, &prototype, cases[i].style));
		assert_string_equal(text, cases[i].text);
		assert_int_equal(retval_error(cases[i].word, &prototype), cases[i].error);
	}
}

TEST(without_a_type_errors_are_guessed_as_the_kernel_does)
{
	char text[RETVAL_TEXT_SIZE];

	assert_false(
		retval_format(text, -2, &(struct prototype){ .result.kind = TYPE_VOID }, &plain));
	assert_true(retval_format(text, 0xffffffea, NULL, &plain));
	assert_string_equal(text, "-22");
	assert_true(retval_format(text, -5000, NULL, &plain));
	assert_string_equal(text, "0xffffffffffffec78");
}

TEST(arguments_take_a_word_for_each_eight_bytes)
{
	const struct parameter parameters[] = {
		{ "node", { TYPE_SIGNED, 4 } },
		{ "time", { TYPE_STRUCT, 12 } },
		{ "name", { TYPE_POINTER, 8 } },
		{ "unrecorded", { TYPE_SIGNED, 4 } },
	};
	autofree struct prototype *prototype =
		must_alloc(1, sizeof(*prototype) + sizeof(parameters));
	char cut[STRING_SIZE] = "", text[ARGS_TEXT_SIZE];
	struct arguments arguments = { { 0xffffffff, 1, 0xbad00000002, 0x1000 }, 4 };

	prototype->count = ARRAY_SIZE(parameters);
	memcpy(prototype->parameters, parameters, sizeof(parameters));
	arguments.strings[3] = "é\x9b\"";
	arguments_format(text, &arguments, prototype, &plain);
	assert_string_equal(text, "node=-1, time=(STRUCT)[0x1:0x2], name=0x1000, ...");
	arguments_format(text, &arguments, prototype, &pretty);
	assert_string_equal(text, "node=-1, time=(STRUCT)[0x1:0x2], name=\"é\\x9b\\\"\", ...");

	arguments.strings[3] = memset(cut, 'x', sizeof(cut) - 1);
	arguments_format(text, &arguments, prototype, &pretty);
	assert_non_null(strstr(text, "xx\"..., ..."));
}

TEST(a_copy_of_arguments_keeps_its_strings_when_it_moves)
{
	char string[] = "name";
	struct arguments *copy =
		arguments_copy(&(struct arguments){ { 7, 8 }, 2, .strings = { "", NULL, string } });
	size_t size = arguments_size(copy);
	autofree struct arguments *moved = memcpy(must_alloc(1, size), copy, size);

	string[0] = '\0';
	free(copy);
	arguments_relocate(moved);
	assert_int_equal(moved->words[1], 8);
	assert_string_equal(moved->strings[0], "");
	assert_null(moved->strings[1]);
	assert_string_equal(moved->strings[2], "name");
}
