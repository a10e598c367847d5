/* cmocka, and a way for each file to add its tests to the one program. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* The product has a fail() of its own, and must be included first to keep it. */
#include "base/log.h"
#undef fail

#include <cmocka.h>

void unit_register(const char *name, CMUnitTestFunction test);

#define TEST(name)                                                     \
	static void name(void **state);                                \
	static __attribute__((constructor)) void register_##name(void) \
	{                                                              \
		unit_register(#name, name);                            \
	}                                                              \
	static void name(void **state)

/* A seeded generator, so that a failure can be repeated. Returns a number below `limit`. */
static inline uint32_t random_below(uint64_t *seed, uint32_t limit)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (uint32_t)((*seed >> 32) * limit >> 32);
}
