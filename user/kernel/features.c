/* Asks the kernel what it offers: by its symbols, types and code, never by version. */
#include "kernel/features.h"

#include "base/file.h"
#include "kernel/machine_code.h"

const char *const feature_names[FEATURES] = {
	[FEATURE_FENTRY] = "fentry",
	[FEATURE_FENTRY_MULTI] = "fentry.multi",
	[FEATURE_KPROBE_MULTI] = "kprobe.multi",
	[FEATURE_KPROBE_SESSIONS] = "kprobe-sessions",
	[FEATURE_KPROBE_MISSES] = "kprobe-misses",
	[FEATURE_RETURN_POOL] = "rethook",
	[FEATURE_POOL_QUEUES] = "objpool",
	[FEATURE_VARIABLES] = "kallsyms-all",
	[FEATURE_DIRECT_LOADS] = "bpf_rdonly_cast",
	[FEATURE_STACK_ARGUMENTS] = "stack-arguments",
	[FEATURE_PREEMPTION] = "preemption",
	[HAZARD_RCU_LOOPS] = "CVE-2025-39744",
	[HAZARD_RING_SLEEPS] = "CVE-2024-50138",
	[HAZARD_CONFUSES_MODULES] = "module-lookup-bug",
};

void features_find_hazards(struct features *self, const struct kernel_btf *types)
{
	/* b41642c87716 ("rcu: Fix rcu_read_unlock() deadloop due to IRQ work") */
	self->has[HAZARD_RCU_LOOPS] =
		kernel_btf_offset(types, "task_struct", "rcu_read_lock_nesting") >= 0 &&
		kernel_btf_member_is(types, "rcu_data", "defer_qs_iw_pending", "bool");
	/* 8b62645b09f8 ("bpf: Use raw_spinlock_t in ringbuf") */
	self->has[HAZARD_RING_SLEEPS] =
		kernel_btf_member_is(types, "spinlock", "lock", "rt_mutex_base") &&
		kernel_btf_member_is(types, "bpf_ringbuf", "spinlock", "spinlock_t");
	/* 31bf1dbccfb0 ("bpf: Fix attaching fentry/fexit/fmod_ret/lsm to modules") */
	self->has[HAZARD_CONFUSES_MODULES] = kernel_btf_offset(types, "bpf_prog_aux", "mod") < 0;
}

static bool has_fentry_multi(void)
{
	autoclose int program =
		compat_load_empty_program(BPF_PROG_TYPE_TRACING, ATTACH_FENTRY_MULTI);

	/* A kernel that knows the type but was built without it says EOPNOTSUPP. */
	return program >= 0 &&
	       compat_link_fentry_multi(program, ATTACH_FENTRY_MULTI, NULL, NULL, 0) == -EINVAL;
}

/* Under CONFIG_PREEMPT_DYNAMIC, this static call is patched to return where it must not preempt. */
static bool calls_preempt_schedule(const struct probes *probes)
{
	const struct symbol *stub = kallsyms_find(probes->kallsyms, "__SCT__preempt_schedule");
	cleanup(machine_code_deinit) struct machine_code code = { probes };
	struct instruction first;

	if (!stub || !machine_code_at(&code, stub, stub->address, &first))
		return kallsyms_find(probes->kallsyms, "preempt_schedule");

	const struct symbol *target = branch_target(probes->kallsyms, &first);

	return target && strstr(target->name, "preempt_schedule");
}

/* A mode that we do not know is taken to preempt. */
static void find_preemption(struct features *self, const struct kernel_btf *types,
			    const struct probes *probes)
{
	static const char *const modes[] = { "none", "voluntary", "full", "lazy" };
	bool *preempts = &self->has[FEATURE_PREEMPTION];
	int mode;

	/* The mode was fixed when the kernel was built, or kallsyms has no variables. */
	if (probes_read_variable(probes, "preempt_dynamic_mode", &mode, sizeof(mode))) {
		*preempts = calls_preempt_schedule(probes);
		self->preemption = *preempts ? "full or lazy" : "none or voluntary";
		return;
	}
	*preempts = true;
	self->preemption = "unknown";
	for (size_t i = 0; i < ARRAY_SIZE(modes) && mode >= 0; i++) {
		autofree char *name = must_format("preempt_dynamic_%s", modes[i]);

		if (kernel_btf_enumerator(types, name) == mode) {
			*preempts = i >= 2;
			self->preemption = modes[i];
		}
	}
}

/* Whether any of the words is a function, an enumerator or a structure of this kernel. */
static bool has_any(const struct kernel_btf *types, const struct kallsyms *kallsyms,
		    const char *const *words)
{
	while (*words && !kallsyms_find(kallsyms, *words) &&
	       kernel_btf_enumerator(types, *words) < 0 && kernel_btf_size(types, *words) < 0)
		words++;
	return *words;
}

void features_find(struct features *self, const struct kernel_btf *types,
		   const struct probes *probes)
{
	const struct kallsyms *kallsyms = probes->kallsyms;
	bool *has = self->has;

	has[FEATURE_FENTRY] = true;
	has[FEATURE_FENTRY_MULTI] = has_fentry_multi();
	/* 0dcac2725406 ("bpf: Add multi kprobe link"), and CONFIG_FPROBE */
	has[FEATURE_KPROBE_MULTI] = kallsyms_find(kallsyms, "register_fprobe_ips");
	/* 535a3692ba72 ("bpf: Add support for kprobe session attach") */
	has[FEATURE_KPROBE_SESSIONS] =
		has[FEATURE_KPROBE_MULTI] && kallsyms_find(kallsyms, "bpf_session_cookie");
	/* f915fcb38553 ("bpf: Count stats for kprobe_multi programs") came with this member. */
	has[FEATURE_KPROBE_MISSES] =
		has[FEATURE_KPROBE_SESSIONS] ||
		(has[FEATURE_KPROBE_MULTI] &&
		 kernel_btf_offset(types, "bpf_link_info", "kprobe_multi.missed") >= 0);
	/* Until 4346ba160409 ("fprobe: Rewrite fprobe on function-graph tracer") */
	has[FEATURE_RETURN_POOL] = kernel_btf_size(types, "fprobe_rethook_node") > 0;
	/* 4bbd93455659 ("kprobes: kretprobe scalability improvement") */
	has[FEATURE_POOL_QUEUES] =
		has[FEATURE_RETURN_POOL] && kallsyms_find(kallsyms, "objpool_init");
	has[FEATURE_VARIABLES] = kallsyms_find(kallsyms, "runqueues");
	/* a35b9af4ec2c ("bpf: Add a kfunc for generic type cast") */
	has[FEATURE_DIRECT_LOADS] = kallsyms_find(kallsyms, "bpf_rdonly_cast");
	has[FEATURE_STACK_ARGUMENTS] =
		has_any(types, kallsyms, (const char *const[]){ STACK_ARGUMENTS_SIGNS, NULL });
	find_preemption(self, types, probes);
	features_find_hazards(self, types);
}
