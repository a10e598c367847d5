/* The default size of the rings, on machines that no guest can stand in for. */
#include "collect/collector.h"
#include "unit.h"

static uint64_t default_megabytes(uint32_t online, uint32_t possible)
{
	autofree struct kernel *kernel = NEW(struct kernel);

	kernel->possible_cpus = possible;
	for (uint32_t cpu = 0; cpu < online; cpu++)
		kernel->online[cpu] = true;
	return collector_ring_memory(kernel, &(struct collector_options){}) >> 20;
}

TEST(default_rings_total_at_most_256_mb)
{
	for (uint32_t cpus = 1; cpus <= MAX_CPUS; cpus++)
		assert_in_range(default_megabytes(cpus, cpus), 1, 256);
}

TEST(only_online_cpus_have_rings)
{
	assert_int_equal(default_megabytes(2, 256), default_megabytes(2, 2));
	assert_int_equal(default_megabytes(4, 256), 2 * default_megabytes(2, 256));
}
