/*
 * The functions that are never traced. The kernel accepts many that then hang it, so a rule leaves
 * this list only with proof that it is safe on every supported kernel.
 */
#include "kernel/deny.h"

#include <fnmatch.h>

#include "arch/arch.h"
#include "model/code.h"

struct rule {
	const char *reason;
	const char *const *globs; /* matched against the name without its leading underscores */
	bool only_if_rcu_loops;
};

#define GLOBS(...)                \
	(const char *const[])     \
	{                         \
		__VA_ARGS__, NULL \
	}

static const struct rule rules[] = {
	{ "every probe runs under RCU, and RCU's primitives would recurse",
	  GLOBS("rcu_*", "srcu_*", "call_rcu*", "call_srcu*", "ct_*", "context_tracking_*",
		"raise_softirq*", "invoke_rcu_core", "sync_rcu_*", "exit_tasks_rcu_*",
		"note_gp_changes", "trc_*", "synchronize_rcu*", "synchronize_srcu*") },
	{ "every probe changes the preemption and migration counts",
	  GLOBS("preempt_*", "dynamic_preempt_*", "migrate_disable*", "migrate_enable*",
		"cant_sleep", "cant_migrate", "check_preemption_disabled", "debug_smp_processor_id",
		"this_cpu_preempt_check") },
	{ "probes take spinlocks themselves",
	  GLOBS("raw_spin_*", "raw_read_*", "raw_write_*", "raw_res_spin_*", "do_raw_*",
		"*queued_spin_*", "queued_read_lock_*", "queued_write_lock_*", "resilient_*",
		"pv_hash", "pv_unhash", "pv_wait*", "pv_kick*", ARCH_DENY_LOCKS,
		"*vcpu_is_preempted", "lock_acquire*", "lock_release*", "lock_is_held*",
		"lockdep_*", "in_lock_functions", "check_timeout", "check_deadlock*") },
	{ "it runs on an idle or half-started CPU, which RCU does not watch",
	  GLOBS("do_idle", "*cpu_idle*", "cpu_startup_entry", "cpuidle_*", "call_cpuidle*",
		"default_idle*", "default_enter_idle", "*_idle_enter*", "*_idle_exit*", "poll_idle",
		ARCH_DENY_IDLE, "acpi_idle_*", "acpi_processor_ffh_*", "haltpoll_*",
		"enter_s2idle*", "*play_dead*", "cpuhp_report_idle_dead", "cpuhp_ap_*", "cpu_init*",
		"notify_cpu_starting", "tick_check_broadcast_expired",
		"tick_broadcast_oneshot_control", "swsusp_arch_*", "machine_kexec") },
	{ "it moves between task and interrupt context",
	  GLOBS("irq_enter*", "irq_exit*", "*irqentry_*", "nmi_enter*", "nmi_exit*", "switch_to*",
		"hardirq_*", "ret_from_fork*") },
	{ "it runs as an interrupt ends, when the kernel no longer knows that it is in one",
	  GLOBS("idle_cpu", "sched_core_idle_cpu", "tick_irq_exit", "tick_nohz_irq_exit",
		"tick_nohz_start_idle", "tick_nohz_clock_sleep", "sched_clock_idle_sleep_event",
		"kcpustat_irq_exit", "tick_nohz_full_update_tick", "tick_nohz_full_stop_tick",
		"can_stop_full_tick", "check_tick_dependency", "wake_timersd", "invoke_softirq",
		"do_softirq_own_stack") },
	{ "it runs as an interrupt ends, where a probe can lock up a kernel that lacks the fix for "
	  "CVE-2025-39744",
	  GLOBS("ktime_get", "tick_nohz_next_event", "tick_nohz_stop_tick", "tick_nohz_restart*",
		"tick_nohz_retain_tick", "get_next_timer_interrupt", "next_timer_interrupt",
		"hrtimer_get_next_event", "hrtimer_next_event*", "irq_work_needs_cpu",
		"timekeeping_max_deferment", "timer_base_try_to_set_idle", "get_jiffies_update",
		"fetch_next_timer_interrupt"),
	  .only_if_rcu_loops = true },
	{ "it is part of the machinery that runs probes",
	  GLOBS("*ftrace*", "fgraph_*", "function_graph_*", "*fprobe*", "*rethook*", "*kprobe*",
		"*kretprobe*", "objpool_*", "trace_*", "traceiter_*", "tracing_*", "perf_trace_*",
		"ring_buffer_*", ARCH_DENY_PATCHING, "bpf_prog_enter*", "bpf_prog_exit*",
		"bpf_prog_inc_misses_counter", "bpf_tramp*", "bpf_trace_*", "update_prog_stats",
		"percpu_ref_get*", "percpu_ref_put*", "percpu_ref_tryget*", "static_call_return0",
		"cond_resched_*_notrace") },
	{ "bpfgraph's own programs call it",
	  GLOBS("bpf_get_*", "get_func_*", "bpf_ktime_*", "bpf_this_cpu_ptr", "bpf_probe_read*",
		"bpf_ringbuf_*", "bpf_map_lookup_elem", "bpf_map_push_elem", "bpf_map_pop_elem",
		"bpf_loop", "bpf_session_*", "bpf_rdonly_cast", "bpf_task_pt_regs",
		"array_map_lookup*", "array_of_map_lookup*", "htab_map_lookup*", "htab_map_hash",
		"lookup_nulls_elem_raw", "lookup_elem_raw", "bpf_map_update_elem",
		"htab_map_update_elem", "alloc_htab_elem", "*pcpu_freelist_pop*",
		"check_and_init_map_value", "stack_map_*", "queue_stack_map_*",
		"copy_from_kernel_nofault*", "copy_from_user_nofault", "strncpy_from_*_nofault",
		"ktime_get_mono_fast_ns", ARCH_DENY_CLOCKS, "jiffies_read", "ex_handler_bpf",
		"search_bpf_extables") },
};

/* Most globs fail on their first character, which is far cheaper to test than to call fnmatch(). */
static bool matches(const char *glob, const char *name)
{
	if (glob[0] != '*')
		return glob[0] == name[0] && glob[1] == name[1] && fnmatch(glob, name, 0) == 0;
	return fnmatch(glob, name, 0) == 0;
}

const char *deny_reason(const char *name, bool rcu_loops)
{
	name += strspn(name, "_");

	autofree char *stem = must_strndup(name, function_stem_length(name));

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		if (rules[i].only_if_rcu_loops && !rcu_loops)
			continue;
		for (const char *const *glob = rules[i].globs; *glob; glob++) {
			if (matches(*glob, stem))
				return rules[i].reason;
		}
	}
	return NULL;
}

bool never_returns(const char *name)
{
	static const char *const names[] = { ARCH_NEVER_RETURN,
					     "__kunit_abort",
					     "kunit_try_catch_throw",
					     "__module_put_and_kthread_exit",
					     "do_exit",
					     "do_group_exit",
					     "do_task_dead",
					     "kthread_complete_and_exit",
					     "kthread_exit",
					     "make_task_dead" };

	return index_in(name, names) >= 0;
}
