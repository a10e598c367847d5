/* Opens the running kernel, and reads ftrace's state in it. */
#include "kernel/kernel.h"

#include <linux/capability.h>
#include <sys/syscall.h>

#include "abi.h"
#include "arch/arch.h"
#include "base/file.h"
#include "base/parse.h"

#define KALLSYMS "/proc/kallsyms"
#define CPU_LIST_LIMIT 65536
#define MOST_HOOKS_IN_A_PAGE (1U << 20)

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

uint64_t kernel_address_of(const struct kernel *kernel, const char *name)
{
	const struct symbol *symbol = kallsyms_find(&kernel->kallsyms, name);

	return symbol ? symbol->address : 0;
}

uint64_t kernel_now(const struct kernel *kernel)
{
	return clock_now() + kernel->probes.clock_offset;
}

/*
 * Reads ftrace's own table of hooks. It says what available_filter_functions says, but by address,
 * at a fraction of the cost, and where tracefs is not mounted.
 */
static int mark_traceable(struct kernel *kernel)
{
	const struct kernel_btf *types = &kernel->types;
	const struct probes *probes = &kernel->probes;
	int next_at = kernel_btf_offset(types, "ftrace_page", "next");
	int hooks_at = kernel_btf_offset(types, "ftrace_page", "records");
	int count_at = kernel_btf_offset(types, "ftrace_page", "index");
	int hook_size = kernel_btf_size(types, "dyn_ftrace");
	int64_t disabled = kernel_btf_enumerator(types, "FTRACE_FL_DISABLED");
	int64_t redirected = kernel_btf_enumerator(types, "FTRACE_FL_IPMODIFY");
	uint64_t page = variables_ftrace_pages(probes, types);
	struct hook {
		uint64_t address, flags;
	};
	int error = page ? 0 : -ENOENT;

	if (next_at < 0 || hooks_at < 0 || count_at < 0 || hook_size != sizeof(struct hook) ||
	    disabled < 0 || redirected < 0)
		error = -ENOTSUP;
	while (page && !error) {
		uint64_t table = 0;
		uint32_t count = 0;

		error = probes_read(probes, page + hooks_at, &table, sizeof(table));
		error = error ?: probes_read(probes, page + count_at, &count, sizeof(count));
		error = error ?: probes_read(probes, page + next_at, &page, sizeof(page));
		error = error ?: count > MOST_HOOKS_IN_A_PAGE ? -E2BIG : 0;

		autofree struct hook *hooks = must_alloc(error ? 0 : count, sizeof(*hooks));

		error = error ?: probes_read(probes, table, hooks, count * sizeof(*hooks));
		for (uint32_t i = 0; i < count && !error; i++) {
			struct symbol *symbol =
				kallsyms_around(&kernel->kallsyms, hooks[i].address);

			if (!symbol || !IS_HOOK_OFFSET(hooks[i].address - symbol->address) ||
			    hooks[i].flags & disabled)
				continue;
			symbol->traceable = true;
			symbol->hook = hooks[i].address - symbol->address;
			symbol->live_patched = hooks[i].flags & redirected;
		}
	}
	return error ? fail_errno(error,
				  "cannot read ftrace's table of functions; the kernel needs "
				  "CONFIG_DYNAMIC_FTRACE, and then perhaps CONFIG_KALLSYMS_ALL") :
		       0;
}

/* A module that was not yet live as we listed them counts as a later one. */
static void retire_unlisted_modules(struct kernel *kernel)
{
	array_each(name, &kernel->kallsyms.modules) {
		bool listed = !kernel->modules.count && !kernel->modules.any_loading;

		array_each(module, &kernel->modules)
			listed |= strcmp(module->name, *name) == 0;
		if (!listed)
			kallsyms_retire_module(&kernel->kallsyms, *name);
	}
}

int kernel_create(struct kernel **out)
{
	const char *missing = kernel_missing_privilege();

	if (missing)
		return fail(EPERM, "no privilege to trace: this process lacks %s; run it with sudo",
			    missing);

	struct kernel *kernel = *out = NEW(struct kernel);

	kernel->modules = modules_list();
	uname(&kernel->system);
	build_id_of_running(NULL, kernel->build_id);

	int error = kernel_btf_init(&kernel->types) ?: count_cpus(kernel);

	error = error ?: probes_init(&kernel->probes, &kernel->types, &kernel->kallsyms);
	error = error ?: kallsyms_init(&kernel->kallsyms, KALLSYMS);
	error = error ?: mark_traceable(kernel);
	error = error ?: variables_find_per_cpu(&kernel->per_cpu, &kernel->probes, &kernel->types);
	if (error)
		return error;
	retire_unlisted_modules(kernel);
	kernel->probes.results->preempt_count = kernel->per_cpu.preempt_count;
	kernel->ftrace_enabled = variables_ftrace_enabled(&kernel->probes);
	kernel_btf_label(&kernel->types, &kernel->kallsyms);
	features_find(&kernel->features, &kernel->types, &kernel->probes);
	return 0;
}

int kernel_add_modules(struct kernel *kernel, struct strings *added)
{
	autofree struct modules before = kernel->modules;

	kernel->modules = modules_list();
	array_each(module, &before) {
		if (!modules_have(&kernel->modules, module))
			kallsyms_retire_module(&kernel->kallsyms, module->name);
	}
	array_each(module, &kernel->modules) {
		if (!modules_have(&before, module))
			strings_add(added, module->name);
	}
	return added->count ? kallsyms_add_modules(&kernel->kallsyms, KALLSYMS, added) ?:
			      mark_traceable(kernel) :
			      0;
}

void kernel_destroy(struct kernel *kernel)
{
	if (!kernel)
		return;
	probes_deinit(&kernel->probes);
	kernel_btf_deinit(&kernel->types);
	kallsyms_deinit(&kernel->kallsyms);
	free(kernel->modules.at);
	free(kernel);
}

/* False if kallsyms lacks it. */
static bool read_flag(const struct kernel *kernel, const char *name)
{
	int value;

	return !probes_read_variable(&kernel->probes, name, &value, sizeof(value)) && value;
}

/* The sysctl tells too, but waits for ftrace_lock, which is held throughout a wide attach. */
static bool ftrace_is_dead(const struct kernel *kernel)
{
	autofree char *text = NULL;

	if (kernel_has(kernel, FEATURE_VARIABLES))
		return read_flag(kernel, "ftrace_disabled");
	return file_read(FTRACE_SYSCTL, 64, &text) == -ENODEV;
}

bool kernel_ftrace_is_switched_off(const struct kernel *kernel)
{
	int enabled;

	return !probes_read(&kernel->probes, kernel->ftrace_enabled, &enabled, sizeof(enabled)) &&
	       !enabled && !ftrace_is_dead(kernel);
}

int kernel_check_ftrace(const struct kernel *kernel)
{
	bool needs_graph = kernel_has(kernel, FEATURE_KPROBE_SESSIONS) &&
			   !kernel_has(kernel, FEATURE_RETURN_POOL);

	if (ftrace_is_dead(kernel) || (needs_graph && read_flag(kernel, "kill_ftrace_graph")))
		return fail(ENODEV, "ftrace has shut itself down after a fault, and no probe runs "
				    "without it; dmesg says why, and only a reboot brings it back");
	if (kernel_ftrace_is_switched_off(kernel))
		return fail(ENODEV, "ftrace is switched off, and no probe runs without it; run "
				    "'sysctl kernel.ftrace_enabled=1'");
	return 0;
}
