/* bpfgraph doctor. */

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

static bool check_attachment(struct writer *writer, struct kernel *kernel)
{
	int error = kernel_check_ftrace(kernel);

	if (!report(writer, "ftrace", !error, error ? "off, so no probe runs" : "on",
		    "sysctl kernel.ftrace_enabled=1, or as the error above says"))
		return false;
	error = features_try(&kernel->features, &kernel->probes);

	bool sites = kernel->features.call_sites;

	report(writer, "fentry", !error, !error ? "attaches and runs" : "does not run",
	       "see the error above");
	report(writer, "fentry.multi", kernel_has(kernel, FEATURE_FENTRY_MULTI),
	       kernel_has(kernel, FEATURE_FENTRY_MULTI) ?
		       "attaches many functions at once" :
		       "missing: each fentry link is attached by itself",
	       "boot a kernel with tracing multi links, such as Linux 7.3");
	report(writer, "kprobe.multi", kernel_has(kernel, FEATURE_KPROBE_SESSIONS),
	       kernel_has(kernel, FEATURE_KPROBE_SESSIONS) ?
		       "reaches clones and whole subtrees" :
		       "missing: no clones, and -G alone follows only direct calls",
	       "boot Linux 6.10 or later, built with CONFIG_FPROBE=y");
	if (!error)
		report(writer, "call sites", sites,
		       sites ? "agree with the kernel's unwinder" :
			       "disagree with the kernel's unwinder: no inline frames",
		       "use a newer bpfgraph, which may know this kernel's trampolines");
	return !error;
}

static void check_preemption(struct writer *writer, const struct kernel *kernel)
{
	bool preempts = kernel_has(kernel, FEATURE_PREEMPTION),
	     lossless = !preempts || kernel_has(kernel, FEATURE_KPROBE_SESSIONS);
	const char *copied = "programs are attached in copies, and busy tasks can still cost calls";
	autofree char *finding =
		must_format("%s: %s", kernel->features.preemption,
			    !preempts ? "nothing is lost to it" :
			    lossless  ? "traces use kprobe.multi, so nothing is lost to it" :
					copied);

	report(writer, "preemption", lossless, finding,
	       "boot with preempt=voluntary, or a kernel with kprobe.multi sessions");
	if (kernel_has(kernel, HAZARD_RING_SLEEPS))
		report(writer, "ring buffer", false,
		       "its lock can sleep, so only 'latency' and 'monitor' are safe",
		       "update to a kernel with the fix for CVE-2024-50138");
}

/* Every answer, for a bug report. */
static void list_features(struct writer *writer, const struct features *features)
{
	for (int feature = 0; feature < FEATURES; feature++)
		writer_format(writer, "%-4s %-13s %s\n", "",
			      features->has[feature] ? "has" : "has not", feature_names[feature]);
	writer_format(writer, "%-4s %-13s %#x\n", "", "hardirq mask", features->hardirq_mask);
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

static int run_doctor(const struct command_line *line)
{
	const char *missing = kernel_missing_privilege();
	autofree char *lacks = must_format("this process lacks %s", missing ?: "");
	bool btf = access("/sys/kernel/btf/vmlinux", R_OK) == 0;
	struct kernel *kernel = NULL;
	struct writer *writer;

	if (line->operands) {
		notice("doctor takes no operand such as '%s'", line->operands[0]);
		return STATUS_FAILURE;
	}
	if (writer_create(&writer, line->request.files.output, 0666))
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
		list_features(writer, &kernel->features);
	}
	check_dwarf(writer, &line->request.view.debug);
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
