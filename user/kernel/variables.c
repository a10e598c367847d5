/*
 * Finds the kernel's variables. If kallsyms lacks one, we take each address in the code of a few
 * functions that use it, and look at what lies there.
 */
#include "kernel/variables.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "kernel/machine_code.h"

struct search {
	const struct probes *probes;
	const struct kernel_btf *types;
	int offset; /* of the member that `judge` looks at */
	/* Returns 0 if this is not the variable. Of several that could be, the highest wins. */
	uint64_t (*judge)(const struct search *search, uint64_t *address);
};

#define USED_IN(...) ((const char *const[]){ __VA_ARGS__, NULL })

static uint64_t find(const struct search *search, const char *name, const char *const *users)
{
	const struct kallsyms *kallsyms = search->probes->kallsyms;
	const struct symbol *listed = kallsyms_find(kallsyms, name);
	cleanup(machine_code_deinit) struct machine_code code = { search->probes };
	struct instruction instruction;
	uint64_t best = 0, found = 0;

	if (listed)
		return listed->address;
	for (; *users; users++) {
		const struct symbol *user = kallsyms_find(kallsyms, *users);

		for (uint32_t at = 0; user && at < user->size; at += instruction.size) {
			machine_code_at(&code, user, user->address + at, &instruction);

			uint64_t score =
				instruction.data ? search->judge(search, &instruction.data) : 0;

			if (score > best) {
				best = score;
				found = instruction.data;
			}
		}
	}
	return found;
}

/* Other variables point to later pages. The first page has the lowest hook in the kernel image. */
static uint64_t judge_ftrace_pages(const struct search *search, uint64_t *address)
{
	const struct probes *probes = search->probes;
	uint64_t records = probes_word(probes, probes_word(probes, *address) + search->offset);
	uint64_t hook = probes_word(probes, records);
	const struct symbol *function = kallsyms_around(probes->kallsyms, hook);

	return function && !function->module ? ~hook : 0;
}

uint64_t variables_ftrace_pages(const struct probes *probes, const struct kernel_btf *types)
{
	struct search search = { probes, types, kernel_btf_offset(types, "ftrace_page", "records"),
				 judge_ftrace_pages };

	return probes_word(probes, find(&search, "ftrace_pages_start",
					USED_IN("ftrace_rec_iter_start", "ftrace_location_range",
						"lookup_rec")));
}

uint64_t variables_ftrace_enabled(const struct probes *probes)
{
	const struct symbol *listed = kallsyms_find(probes->kallsyms, "ftrace_enabled");
	autoclose int sysctl = listed ? -1 : open(FTRACE_SYSCTL, O_RDONLY | O_CLOEXEC);

	return listed ? listed->address : sysctl < 0 ? 0 : probes_find_sysctl(probes, sysctl);
}

static uint64_t judge_syscall_table(const struct search *search, uint64_t *address)
{
	static const char known[] = "sys_getpgid";
	const struct probes *probes = search->probes;
	uint64_t entry = probes_word(probes, probes_word(probes, *address) + 8 * SYS_getpgid);
	char name[sizeof(known)];

	return !probes_read(probes, probes_word(probes, entry + search->offset), name,
			    sizeof(name)) &&
	       memcmp(name, known, sizeof(name)) == 0;
}

uint64_t variables_syscall_table(const struct probes *probes, const struct kernel_btf *types)
{
	struct search search = { probes, types,
				 kernel_btf_offset(types, "syscall_metadata", "name"),
				 judge_syscall_table };

	return probes_word(probes, find(&search, "syscalls_metadata",
					USED_IN("get_syscall_name", "ftrace_syscall_enter",
						"perf_syscall_enter")));
}

/* The compiler may have added the offset of the member that the function reads. */
static uint64_t judge_runqueues(const struct search *search, uint64_t *address)
{
	if (!probes_is_runqueue(search->probes, *address))
		*address -= kernel_btf_offset(search->types, "rq", "nr_running");
	return probes_is_runqueue(search->probes, *address);
}

/* BTF has each per-CPU variable's place in their section, so one address gives all. */
static uint64_t beside_runqueues(const struct search *search, uint64_t runqueues, const char *name)
{
	const struct symbol *listed = kallsyms_find(search->probes->kallsyms, name);

	if (listed || kallsyms_find(search->probes->kallsyms, "runqueues"))
		return listed ? listed->address : 0;

	int64_t from = kernel_btf_per_cpu_offset(search->types, "runqueues"),
		to = kernel_btf_per_cpu_offset(search->types, name);

	return runqueues && from >= 0 && to >= 0 ? runqueues + to - from : 0;
}

int variables_find_per_cpu(struct per_cpu_variables *self, const struct probes *probes,
			   const struct kernel_btf *types)
{
	struct search search = { probes, types, 0, judge_runqueues };
	uint64_t runqueues =
		find(&search, "runqueues", USED_IN("single_task_running", "nr_running"));

	*self = (struct per_cpu_variables){ runqueues, beside_runqueues(&search, runqueues,
									"bpf_prog_active") };
	if (!PREEMPT_COUNT_IS_PER_CPU || kallsyms_find(probes->kallsyms, "runqueues"))
		return 0;

	uint64_t hot = beside_runqueues(&search, runqueues, "pcpu_hot");

	self->preempt_count = hot ? hot + kernel_btf_offset(types, "pcpu_hot", "preempt_count") :
				    beside_runqueues(&search, runqueues, "__preempt_count");
	return self->preempt_count ?
		       0 :
		       fail(ENOTSUP, "cannot find the preempt count, which tells interrupts from "
				     "tasks; boot a kernel built with CONFIG_KALLSYMS_ALL=y");
}
