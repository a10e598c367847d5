/* Asks the kernel what it offers: by its symbols, by its types or by a trial, never by version. */
#include "kernel/features.h"

#include "base/file.h"
#include "kernel/libbpf_compat.h"

#define ABOVE_SOFTIRQ_BITS 0x7fff0000
#define HARDIRQ_BITS 4

const char *const feature_names[FEATURES] = {
	[FEATURE_FENTRY_MULTI] = "fentry.multi",
	[FEATURE_KPROBE_SESSIONS] = "kprobe-sessions",
	[FEATURE_RETURN_POOL] = "rethook",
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

/* A mode that we do not know is taken to preempt. */
static void find_preemption(struct features *self, const struct kernel_btf *types,
			    const struct probes *probes)
{
	static const char *const modes[] = { "none", "voluntary", "full", "lazy" };
	bool *preempts = &self->has[FEATURE_PREEMPTION];
	int mode;

	/* Without CONFIG_PREEMPT_DYNAMIC, the mode was fixed when the kernel was built. */
	if (probes_read_variable(probes, "preempt_dynamic_mode", &mode, sizeof(mode))) {
		*preempts = kallsyms_find(probes->kallsyms, "preempt_schedule");
		self->preemption = *preempts ? "full" : "none or voluntary";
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

void features_find(struct features *self, const struct kernel_btf *types,
		   const struct probes *probes)
{
	const struct kallsyms *kallsyms = probes->kallsyms;
	bool *has = self->has;

	has[FEATURE_FENTRY_MULTI] = has_fentry_multi();
	/* 535a3692ba72 ("bpf: Add support for kprobe session attach"), and CONFIG_FPROBE */
	has[FEATURE_KPROBE_SESSIONS] = kallsyms_find(kallsyms, "bpf_session_cookie") &&
				       kallsyms_find(kallsyms, "register_fprobe_ips");
	/* Until 4346ba160409 ("fprobe: Rewrite fprobe on function-graph tracer") */
	has[FEATURE_RETURN_POOL] = kernel_btf_size(types, "fprobe_rethook_node") > 0;
	/* a35b9af4ec2c ("bpf: Add a kfunc for generic type cast") */
	has[FEATURE_DIRECT_LOADS] = kallsyms_find(kallsyms, "bpf_rdonly_cast");
	/*
	 * 473e3150e30a ("bpf, x86: allow function arguments up to 12 for TRACING") added this part
	 * of the JIT. In case it was inlined, the attach type came with the same release.
	 */
	has[FEATURE_STACK_ARGUMENTS] = kallsyms_find(kallsyms, "save_args") ||
				       kernel_btf_enumerator(types, "BPF_TRACE_UPROBE_MULTI") >= 0;
	find_preemption(self, types, probes);
	features_find_hazards(self, types);
}

int features_try(struct features *self, const struct probes *probes)
{
	int sites = probes_sample_call_site(probes);
	/* The hardirq count has moved between kernels, and BTF does not say where it is. */
	int seen = sites < 0 ? sites : probes_sample_interrupt(probes, ABOVE_SOFTIRQ_BITS);

	if (seen < 0)
		return seen;

	uint32_t unit = 1U << (31 - __builtin_clz(seen));

	self->call_sites = sites;
	self->hardirq_mask = (unit << HARDIRQ_BITS) - unit;
	self->nmi_mask = ABOVE_SOFTIRQ_BITS & -(unit << HARDIRQ_BITS);
	return 0;
}
