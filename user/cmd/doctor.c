/* bpfgraph doctor: tries all that a trace may use, and prints the findings as text or JSON. */

#include "cmd/commands.h"
#include "kernel/trials.h"
#include "output/json_stream.h"

struct doctor_options {
	bool json;
};

struct doctor {
	struct writer *writer;
	bool json;
	size_t checks;
};

/* `fix` is shown only for a gap. */
static bool report(struct doctor *self, const char *topic, bool ok, const char *finding,
		   const char *fix)
{
	struct writer *writer = self->writer;

	if (self->json) {
		json_put_string(writer, self->checks++ ? ",\n{\"topic\":" : "\n{\"topic\":", topic);
		writer_format(writer, JSON_KEY("ok") "%s", ok ? "true" : "false");
		json_put_string(writer, JSON_KEY("finding"), finding);
		if (!ok)
			json_put_string(writer, JSON_KEY("fix"), fix);
		writer_puts(writer, "}");
		return ok;
	}
	writer_format(writer, "%-4s %-13s %s\n", ok ? "ok" : "GAP", topic, finding);
	if (!ok)
		writer_format(writer, "%18s fix: %s\n", "", fix);
	writer_flush(writer);
	return ok;
}

static bool check_link(struct doctor *self, struct kernel *kernel, enum link_kind link)
{
	static const struct {
		const char *gives, *missing, *fix;
	} texts[LINK_KINDS] = {
		[LINK_FENTRY] = { "attaches and runs" },
		[LINK_FENTRY_MULTI] = { "attaches many functions at once",
					"missing: each fentry link is attached by itself",
					"boot a kernel with tracing multi links, such as Linux "
					"7.3" },
		[LINK_KPROBE] = { "reaches clones and whole subtrees",
				  "missing: no clones, and -G alone traces only the likeliest "
				  "callees",
				  "boot a kernel built with CONFIG_FPROBE=y" },
	};
	const struct trial *trial = &kernel->features.trials[link];
	bool works = trials_try_link(kernel, link);

	if (works || !trial->tried)
		return report(self, link_name(link), works,
			      works ? texts[link].gives : texts[link].missing, texts[link].fix);
	return report(
		self, link_name(link), false, trial->failure,
		"look for a live patch, a seccomp filter or a kernel without "
		"CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS; else report it with 'doctor --json'");
}

static bool check_attachment(struct doctor *self, struct kernel *kernel)
{
	int error = kernel_check_ftrace(kernel);
	bool any = false, sites = true;

	if (!report(self, "ftrace", !error, error ? "off, so no probe runs" : "on",
		    "sysctl kernel.ftrace_enabled=1, or as the error above says"))
		return false;
	for (int link = 0; link < LINK_KINDS; link++) {
		if (check_link(self, kernel, link)) {
			any = true;
			sites &= kernel->features.trials[link].finds_sites;
		}
	}
	if (any)
		report(self, "call sites", sites,
		       sites ? "follow a call of the traced function" :
			       "are not where we look for them: no inline frames",
		       "use a newer bpfgraph, which may know this kernel's trampolines");
	error = trials_try_interrupt(kernel);
	return report(self, "interrupts", !error,
		      error ? "cannot be told from tasks" : "show in the preempt count",
		      "see the error above") &&
	       any;
}

static void check_preemption(struct doctor *self, const struct kernel *kernel)
{
	bool preempts = kernel_has(kernel, FEATURE_PREEMPTION),
	     lossless = !preempts || kernel_offers(kernel, LINK_KPROBE);
	const char *copied = "programs are attached in copies, and busy tasks can still cost calls";
	autofree char *finding =
		must_format("%s: %s", kernel->features.preemption,
			    !preempts ? "nothing is lost to it" :
			    lossless  ? "traces use kprobe.multi, so nothing is lost to it" :
					copied);

	report(self, "preemption", lossless, finding,
	       "boot with preempt=voluntary, or a kernel built with CONFIG_FPROBE=y");
	if (kernel_has(kernel, HAZARD_RING_SLEEPS))
		report(self, "ring buffer", false,
		       "its lock can sleep, so only 'latency' and 'monitor' are safe",
		       "update to a kernel with the fix for CVE-2024-50138");
}

static void list_features(struct doctor *self, const struct features *features)
{
	for (int feature = 0; feature < FEATURES; feature++)
		writer_format(self->writer, "%-4s %-13s %s\n", "",
			      features->has[feature] ? "has" : "has not", feature_names[feature]);
	writer_format(self->writer, "%-4s %-13s %#x\n", "", "hardirq mask", features->hardirq_mask);
}

static void put_kernel_json(struct writer *writer, const struct kernel *kernel)
{
	const struct features *features = &kernel->features;

	for (int feature = 0; feature < FEATURES; feature++)
		writer_format(writer, "%s\"%s\":%s", feature ? "," : ",\n\"features\":{",
			      feature_names[feature], features->has[feature] ? "true" : "false");
	json_put_string(writer, "},\n\"preemption\":", features->preemption);
	json_put_number(writer, JSON_KEY("hardirq_mask"), features->hardirq_mask);
	json_put_number(writer, JSON_KEY("possible_cpus"), kernel->possible_cpus);
	json_put_number(writer, JSON_KEY("stack_size"), kernel->probes.stack_size);
}

static void begin_json(struct writer *writer, const struct utsname *system, const char *build_id)
{
	json_put_string(writer, "{\"bpfgraph\":", BPFGRAPH_VERSION);
	json_put_string(writer, JSON_KEY("release"), system->release);
	json_put_string(writer, JSON_KEY("version"), system->version);
	json_put_string(writer, JSON_KEY("machine"), system->machine);
	json_put_string(writer, JSON_KEY("build_id"), build_id);
	json_put_number(writer, JSON_KEY("page_size"), getpagesize());
	writer_puts(writer, ",\n\"checks\":[");
}

static void check_dwarf(struct doctor *self, const struct debug_options *options,
			const char *release, const char *id)
{
	struct debug_info info;
	struct code code = {};

	debug_info_init(&info, options, &code, id, release);

	autofree char *missing =
		must_format("none for Linux %s, build id %s: no inline frames", release, id);
	autofree char *advice = debug_info_advice(release);

	report(self, "DWARF", info.kernel, info.kernel ? code_name(&code, info.path) : missing,
	       advice);
	debug_info_deinit(&info);
	code_deinit(&code);
}

/* Returns whether a trace is possible. `*kernel` is set if it could be opened. */
static bool check_kernel(struct doctor *self, struct kernel **kernel)
{
	const char *missing = kernel_missing_privilege();
	autofree char *lacks = must_format("this process lacks %s", missing ?: "");
	bool btf = access("/sys/kernel/btf/vmlinux", R_OK) == 0;
	bool usable = report(self, "privilege", !missing,
			     missing ? lacks : "may load tracing programs", "run it with sudo");

	usable &= report(self, "BTF", btf, btf ? "/sys/kernel/btf/vmlinux" : "missing",
			 "boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, or mount /sys");
	if (!usable)
		return false;
	usable = kernel_create(kernel) == 0;
	if (!report(self, "BPF", usable,
		    usable ? "loads tracing programs and reads kernel symbols" : "unusable",
		    "see the error above")) {
		kernel_destroy(*kernel);
		*kernel = NULL;
		return false;
	}
	usable = check_attachment(self, *kernel);
	check_preemption(self, *kernel);
	return usable;
}

static int run_doctor(const struct command_line *line)
{
	struct doctor self = { .json = ((const struct doctor_options *)line->own)->json };
	struct kernel *kernel = NULL;
	struct utsname system;
	char id[BUILD_ID_SIZE] = "";

	if (line->operands) {
		notice("doctor takes no operand such as '%s'", line->operands[0]);
		return STATUS_FAILURE;
	}
	if (writer_create(&self.writer, line->request.files.output, 0666))
		return STATUS_FAILURE;
	uname(&system);
	build_id_of_running(NULL, id);
	if (self.json)
		begin_json(self.writer, &system, id);

	bool usable = check_kernel(&self, &kernel);

	if (kernel && !self.json)
		list_features(&self, &kernel->features);
	check_dwarf(&self, &line->request.view.debug, system.release, id);
	if (self.json) {
		writer_format(self.writer, "],\n\"usable\":%s", usable ? "true" : "false");
		if (kernel)
			put_kernel_json(self.writer, kernel);
		writer_puts(self.writer, "}\n");
	}
	kernel_destroy(kernel);
	return writer_destroy(self.writer) || !usable ? STATUS_FAILURE : 0;
}

static const struct option_spec doctor_options[] = {
	OPTION_HEADING("The report"),
	OPTION_FLAG("json", 0, 0, offsetof(struct doctor_options, json),
		    "print one object with all findings, as for a bug report"),
	{},
};

const struct subcommand doctor_command = {
	.name = "doctor",
	.usage = "doctor [OPTION]...",
	.summary = "Try what this machine offers, and say how to fill each gap",
	.groups = OPTIONS_DWARF,
	.run = run_doctor,
	.own_options = doctor_options,
	.own_size = sizeof(struct doctor_options),
};
