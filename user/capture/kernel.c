/* Finds out about the running kernel, by reading its symbols and types and by running probes. */
#include "capture/kernel.h"

#include <bpf/bpf.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/parse.h"
#include "capture/arch.h"
#include "capture/program.h"
#include "probe.skel.h"

#define CPU_LIST_LIMIT 65536
#define IRQ_SAMPLE_TRIES 500
#define HARDIRQ_BITS 4

const char *kernel_missing_privilege(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = {};

	syscall(SYS_capget, &header, sets);

	uint64_t held = (uint64_t)sets[1].effective << 32 | sets[0].effective;
	bool bpf = held >> CAP_BPF & 1, perfmon = held >> CAP_PERFMON & 1;

	if (held >> CAP_SYS_ADMIN & 1 || (bpf && perfmon))
		return NULL;
	return bpf ? "CAP_PERFMON" : perfmon ? "CAP_BPF" : "CAP_BPF and CAP_PERFMON";
}

static int read_cpus(const char *path, bool set[MAX_CPUS])
{
	autofree char *list = NULL;
	ssize_t size = file_read(path, CPU_LIST_LIMIT, &list);

	if (size < 0)
		return fail_errno((int)size, "cannot read %s", path);
	if (!parse_ranges(list, set, MAX_CPUS))
		return fail(E2BIG, "%s names more than the %d CPUs that bpfgraph supports", path,
			    MAX_CPUS);
	return 0;
}

static int count_cpus(struct kernel *kernel)
{
	bool possible[MAX_CPUS] = {};
	int error = read_cpus("/sys/devices/system/cpu/possible", possible);

	for (uint32_t cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (possible[cpu])
			kernel->possible_cpus = cpu + 1;
	}
	return error ? error : read_cpus("/sys/devices/system/cpu/online", kernel->online);
}

/* Returns the program's result, or a negative errno. */
static int run_probe(const struct bpf_program *probe, uint64_t first, uint64_t second)
{
	uint64_t args[] = { first, second };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = args, .ctx_size_in = sizeof(args));
	int error = bpf_prog_test_run_opts(bpf_program__fd(probe), &run);

	return error ? error : (int)run.retval;
}

int kernel_read(const struct kernel *kernel, uint64_t address, void *buffer, size_t size)
{
	for (size_t done = 0; done < size; done += PEEK_SIZE) {
		size_t part = MIN(size - done, PEEK_SIZE);

		if (run_probe(kernel->probes->progs.peek, address + done, part) != 0)
			return -EFAULT;
		memcpy((char *)buffer + done, kernel->probed->peeked, part);
	}
	return 0;
}

uint64_t kernel_find_guard(const struct kernel *kernel, int program)
{
	return run_probe(kernel->probes->progs.find_guard, program, 0) ? 0 : kernel->probed->guard;
}

uint64_t kernel_now(const struct kernel *kernel)
{
	return clock_now() + kernel->clock_offset;
}

static int load_probes(struct kernel *kernel)
{
	program_capture_library_log();
	kernel->probes = probe_bpf__open();
	if (kernel->probes)
		program_tolerate_hidden_modules(kernel->probes->obj);

	int error = kernel->probes ? probe_bpf__load(kernel->probes) : -errno;

	if (error == -EPERM || error == -EACCES)
		return fail(EPERM, "this kernel refuses tracing programs, although we hold the "
				   "capabilities; look for lockdown, a seccomp filter, a security "
				   "module or a user namespace");
	if (error)
		return fail_errno(error,
				  "this kernel cannot load BPF tracing programs (-v says why); it "
				  "needs Linux 6.1 or later, with CONFIG_FUNCTION_TRACER, "
				  "CONFIG_BPF_JIT and CONFIG_KALLSYMS_ALL");
	kernel->probed = &kernel->probes->bss->results;
	error = run_probe(kernel->probes->progs.identify, 0, 0);
	if (error)
		return fail_errno(error, "cannot run a BPF program");
	/* Read last, so that kernel_now() errs on the early side. */
	kernel->clock_offset = (int64_t)(kernel->probed->now - clock_now());
	return 0;
}

static int read_variable(const struct kernel *kernel, const char *name, void *value, size_t size)
{
	const struct symbol *symbol = kallsyms_find(&kernel->kallsyms, name);

	return symbol ? kernel_read(kernel, symbol->address, value, size) : -ENOENT;
}

static void find_preemption(struct kernel *kernel)
{
	static const struct {
		const char *name;
		enum preemption preemption;
	} modes[] = {
		{ "none", PREEMPTION_OFF },
		{ "voluntary", PREEMPTION_OFF },
		{ "full", PREEMPTION_ON },
		{ "lazy", PREEMPTION_ON },
	};
	int mode;

	kernel->preemption_name = "unknown";
	if (read_variable(kernel, "preempt_dynamic_mode", &mode, sizeof(mode)) != 0) {
		/* The mode was fixed when the kernel was built. */
		bool preempts = kallsyms_find(&kernel->kallsyms, "preempt_schedule");

		kernel->preemption = preempts ? PREEMPTION_ON : PREEMPTION_OFF;
		kernel->preemption_name = preempts ? "full" : "none or voluntary";
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(modes) && !kernel->preemption; i++) {
		autofree char *name = must_format("preempt_dynamic_%s", modes[i].name);

		if (mode >= 0 && kernel_btf_enumerator(&kernel->types, name) == mode) {
			kernel->preemption = modes[i].preemption;
			kernel->preemption_name = modes[i].name;
		}
	}
}

/*
 * Reads ftrace's own table of hooks. It says what available_filter_functions says, but by address,
 * at a fraction of the cost, and where tracefs is not mounted.
 */
static int mark_traceable(struct kernel *kernel)
{
	const struct kernel_btf *types = &kernel->types;
	int next_at = kernel_btf_offset(types, "ftrace_page", "next");
	int hooks_at = kernel_btf_offset(types, "ftrace_page", "records");
	int count_at = kernel_btf_offset(types, "ftrace_page", "index");
	int hook_size = kernel_btf_size(types, "dyn_ftrace");
	int64_t disabled = kernel_btf_enumerator(types, "FTRACE_FL_DISABLED");
	uint64_t page = 0;
	struct hook {
		uint64_t address, flags;
	};
	int error = read_variable(kernel, "ftrace_pages_start", &page, sizeof(page));

	if (next_at < 0 || hooks_at < 0 || count_at < 0 || hook_size != sizeof(struct hook) ||
	    disabled < 0)
		error = -ENOTSUP;
	while (page && !error) {
		uint64_t table = 0;
		uint32_t count = 0;

		error = kernel_read(kernel, page + hooks_at, &table, sizeof(table))	    ?:
				kernel_read(kernel, page + count_at, &count, sizeof(count)) ?:
				kernel_read(kernel, page + next_at, &page, sizeof(page));

		autofree struct hook *hooks = must_alloc(MIN(count, MAX_FUNCTIONS), sizeof(*hooks));

		if (!error)
			error = count > MAX_FUNCTIONS ?
					-E2BIG :
					kernel_read(kernel, table, hooks, count * sizeof(*hooks));
		for (uint32_t i = 0; i < count && !error; i++) {
			struct symbol *symbol =
				kallsyms_around(&kernel->kallsyms, hooks[i].address);

			if (symbol && arch_is_hook_offset(hooks[i].address - symbol->address) &&
			    !(hooks[i].flags & disabled))
				symbol->traceable = true;
		}
	}
	return error ? fail_errno(error,
				  "cannot read ftrace's table of functions; the kernel needs "
				  "CONFIG_DYNAMIC_FTRACE and CONFIG_KALLSYMS_ALL") :
		       0;
}

static void find_features(struct kernel *kernel)
{
	const struct symbol *text_start = kallsyms_find(&kernel->kallsyms, "_stext");

	kernel->text_start = text_start ? text_start->address : 0;
	kernel->has_fentry_multi = program_probe_fentry_multi();
	kernel->has_kprobe_sessions = kallsyms_find(&kernel->kallsyms, "register_fprobe_ips") &&
				      kallsyms_find(&kernel->kallsyms, "bpf_session_cookie");
	kernel->has_return_pool = kernel_btf_size(&kernel->types, "fprobe_rethook_node") > 0;
	kernel->has_direct_loads = kallsyms_find(&kernel->kallsyms, "bpf_rdonly_cast");
	find_preemption(kernel);
}

int kernel_create(struct kernel **out)
{
	const char *missing = kernel_missing_privilege();

	if (missing)
		return fail(EPERM, "no privilege to trace: this process lacks %s; run it with sudo",
			    missing);

	struct kernel *kernel = NEW(struct kernel);

	uname(&kernel->system);
	build_id_of_running(NULL, kernel->build_id);

	int error = kernel_btf_init(&kernel->types)			       ?:
			    count_cpus(kernel)				       ?:
			    load_probes(kernel)				       ?:
			    kallsyms_init(&kernel->kallsyms, "/proc/kallsyms") ?:
			    mark_traceable(kernel);

	if (error) {
		kernel_destroy(kernel);
		return error;
	}
	kernel_btf_label(&kernel->types, &kernel->kallsyms);
	find_features(kernel);
	*out = kernel;
	return 0;
}

void kernel_destroy(struct kernel *kernel)
{
	if (!kernel)
		return;
	probe_bpf__destroy(kernel->probes);
	kernel_btf_deinit(&kernel->types);
	kallsyms_deinit(&kernel->kallsyms);
	free(kernel);
}

/* The hardirq count has moved between kernels, and BTF does not say where it is. */
int kernel_find_irq_bits(const struct kernel *kernel, uint32_t *hardirq, uint32_t *nmi)
{
	const volatile uint32_t *seen = &kernel->probed->irq_bits;
	const uint32_t above_softirq = 0x7fff0000;
	struct bpf_link *link = bpf_program__attach(kernel->probes->progs.sample_interrupt);

	if (!link)
		return fail_errno(errno, "cannot attach to the timer tracepoint");
	for (int i = 0; i < IRQ_SAMPLE_TRIES && !(*seen & above_softirq); i++)
		clock_sleep(NS_PER_MS);
	bpf_link__destroy(link);
	if (!(*seen & above_softirq))
		return fail(ENODATA, "cannot tell interrupts from tasks: no timer showed in the "
				     "preempt count");

	uint32_t unit = 1U << (31 - __builtin_clz(*seen & above_softirq));

	*hardirq = (unit << HARDIRQ_BITS) - unit;
	*nmi = above_softirq & -(unit << HARDIRQ_BITS);
	return 0;
}

int kernel_check_call_sites(const struct kernel *kernel)
{
	const struct probe_results *probed = kernel->probed;
	const struct symbol *sampled = kallsyms_find(&kernel->kallsyms, SYSCALL_PREFIX "getpgid");
	struct bpf_link *link = bpf_program__attach(kernel->probes->progs.sample_call_site);

	if (!link)
		return fail_errno(errno, "cannot attach fentry programs; the sysctl "
					 "kernel.ftrace_enabled must be 1");
	getpgid(0);
	bpf_link__destroy(link);

	/* The unwinder starts in the program; the site is the first frame past all that is ours. */
	for (size_t i = 0; i < ARRAY_SIZE(probed->unwound); i++) {
		const struct symbol *symbol =
			kallsyms_around(&kernel->kallsyms, probed->unwound[i] - 1);

		if (symbol && sampled && symbol->address != sampled->address &&
		    !strstr(symbol->name, "bpf_"))
			return probed->unwound[i] == probed->site;
	}
	return false;
}
