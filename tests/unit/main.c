/* Runs the unit tests: all, or those that match the glob given as an argument. */
#include "base/alloc.h"
#include "unit.h"

static ARRAY(struct CMUnitTest) tests;

void unit_register(const char *name, CMUnitTestFunction test)
{
	*array_add(&tests) = (struct CMUnitTest){ .name = name, .test_func = test };
}

int main(int argc, char **argv)
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return _cmocka_run_group_tests("unit", tests.at, tests.count, NULL, NULL) != 0;
}
