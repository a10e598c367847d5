/* bpfgraph doctor. */
#include <unistd.h>

#include "cmd/commands.h"

/* `fix` is shown only for a gap. */
static bool report(struct writer *writer, const char *topic, bool ok, const char *finding,
		   const char *fix)
{
	writer_format(writer, "%-4s %-13s %s\n", ok ? "ok" : "GAP", topic, finding);
	if (!ok)
		writer_format(writer, "%18s fix: %s\n", "", fix);
	writer_flush(writer);
	return ok;
}

static bool check_attachment(struct writer *writer, const struct kernel *kernel)
{
	int sites = kernel_check_call_sites(kernel);

	report(writer, "fentry", sites >= 0, sites >= 0 ? "attaches" : "does not attach",
	       "sysctl kernel.ftrace_enabled=1");
	report(writer, "fentry.multi", kernel->has_fentry_multi,
	       kernel->has_fentry_multi ? "attaches many functions at once" :
					  "missing: each fentry link is attached by itself",
	       "boot a kernel with tracing multi links, such as Linux 7.3");
	report(writer, "kprobe.multi", kernel->has_kprobe_sessions,
	       kernel->has_kprobe_sessions ?
		       "reaches clones and whole subtrees" :
		       "missing: no clones, and -G alone follows only direct calls",
	       "boot Linux 6.10 or later, built with CONFIG_FPROBE=y");
	if (sites >= 0)
		report(writer, "call sites", sites,
		       sites ? "agree with the kernel's unwinder" :
			       "disagree with the kernel's unwinder: no inline frames",
		       "use a newer bpfgraph, which may know this kernel's trampolines");
	return sites >= 0;
}

static void check_preemption(struct writer *writer, const struct kernel *kernel)
{
	autofree char *finding =
		must_format("%s: --copies is %u by default%s", kernel->preemption_name,
			    plan_default_copies(kernel),
			    plan_default_copies(kernel) > 1 ? ", with a spare for entries" : "");

	report(writer, "preemption", kernel->preemption != PREEMPTION_UNKNOWN, finding,
	       "if this kernel does not preempt, --copies 1 is cheaper");
}

static void check_dwarf(struct writer *writer, const struct debug_options *options)
{
	struct debug_info info;
	struct code code = {};
	struct utsname system;
	char id[BUILD_ID_SIZE] = "";

	uname(&system);
	build_id_of_running(NULL, id);
	debug_info_init(&info, options, &code, id, system.release);

	autofree char *missing =
		must_format("none for Linux %s, build id %s: no inline frames", system.release, id);

	report(writer, "DWARF", info.kernel, info.kernel ? code_name(&code, info.path) : missing,
	       DEBUG_INFO_ADVICE);
	debug_info_deinit(&info);
	code_deinit(&code);
}

static int run_doctor(struct options *options)
{
	const char *missing = kernel_missing_privilege();
	autofree char *lacks = must_format("this process lacks %s", missing ?: "");
	bool btf = access("/sys/kernel/btf/vmlinux", R_OK) == 0;
	struct kernel *kernel = NULL;
	struct writer *writer;

	if (options->operands) {
		notice("doctor takes no operand such as '%s'", options->operands[0]);
		return STATUS_FAILURE;
	}
	if (writer_create(&writer, options->output, 0666))
		return STATUS_FAILURE;

	bool usable = report(writer, "privilege", !missing,
			     missing ? lacks : "may load tracing programs", "run it with sudo");

	usable &= report(writer, "BTF", btf, btf ? "/sys/kernel/btf/vmlinux" : "missing",
			 "boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, or mount /sys");
	if (usable) {
		usable = kernel_create(&kernel) == 0;
		report(writer, "BPF", usable,
		       usable ? "loads tracing programs and reads kernel symbols" : "unusable",
		       "see the error above");
	}
	if (usable) {
		usable = check_attachment(writer, kernel);
		check_preemption(writer, kernel);
	}
	check_dwarf(writer, &options->live.debug);
	kernel_destroy(kernel);
	return writer_destroy(writer) || !usable ? STATUS_FAILURE : 0;
}

const struct subcommand doctor_command = {
	.name = "doctor",
	.usage = "doctor [OPTION]...",
	.summary = "Check what this machine offers, and say how to fill each gap",
	.groups = OPTIONS_DWARF,
	.run = run_doctor,
};
