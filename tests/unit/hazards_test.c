/* Telling a kernel that lacks a fix, by types that are laid out as they were before it. */
#include <bpf/btf.h>

#include "kernel/deny.h"
#include "kernel/features.h"
#include "unit.h"

static void add_struct(struct btf *btf, const char *name, const char *member, int type)
{
	assert_true(btf__add_struct(btf, name, 8) > 0);
	assert_int_equal(btf__add_field(btf, member, type, 0, 0), 0);
}

static struct features hazards_with(bool real_time, const char *ring_lock, const char *pending)
{
	struct kernel_btf types = { .vmlinux = btf__new_empty() };
	struct btf *btf = types.vmlinux;
	int word = btf__add_int(btf, "int", 4, 0);

	add_struct(btf, "task_struct", "rcu_read_lock_nesting", word);
	add_struct(btf, "spinlock", real_time ? "lock" : "rlock",
		   btf__add_struct(btf, real_time ? "rt_mutex_base" : "raw_spinlock", 4));
	add_struct(btf, "bpf_ringbuf", "spinlock", btf__add_typedef(btf, ring_lock, word));
	add_struct(btf, "rcu_data", "defer_qs_iw_pending", btf__add_typedef(btf, pending, word));

	struct features features = {};

	features_find_hazards(&features, &types);

	kernel_btf_deinit(&types);
	return features;
}

TEST(a_ring_sleeps_only_on_a_real_time_kernel_without_the_fix)
{
	assert_true(hazards_with(true, "spinlock_t", "int").has[HAZARD_RING_SLEEPS]);
	assert_false(hazards_with(true, "raw_spinlock_t", "int").has[HAZARD_RING_SLEEPS]);
	assert_false(hazards_with(false, "spinlock_t", "int").has[HAZARD_RING_SLEEPS]);
}

TEST(the_clock_that_irq_exit_reads_is_denied_only_without_the_fix)
{
	assert_non_null(deny_reason(
		"ktime_get", hazards_with(false, "spinlock_t", "bool").has[HAZARD_RCU_LOOPS]));
	assert_null(deny_reason("ktime_get",
				hazards_with(false, "spinlock_t", "int").has[HAZARD_RCU_LOOPS]));
	assert_non_null(deny_reason("tick_nohz_irq_exit", false));
}
