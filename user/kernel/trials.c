/* Traces one getpgid() of our own with the programs of probe.bpf.c, and checks what they saw. */
#include "kernel/trials.h"

#include "abi.h"
#include "base/file.h"
#include "kernel/machine_code.h"

#define NO_SUCH_PROCESS 0x7ffffff5 /* above PID_MAX_LIMIT */
#define COOKIE UINT64_C(0x0123456789abcdef)
#define ABOVE_SOFTIRQ_BITS 0x7fff0000
#define HARDIRQ_BITS 4
#define IRQ_SAMPLE_TRIES 500

struct program_target trials_target(const struct kernel *kernel, enum link_kind link,
				    enum program_role role)
{
	const struct trial *trial = &kernel->features.trials[link];
	bool only_exits = role == PROGRAM_EXIT || role == PROGRAM_KPROBE_EXIT;

	return (struct program_target){
		.multi = link == LINK_FENTRY_MULTI,
		.preempt_share = only_exits ? trial->exit_share : trial->entry_share,
		.exit_share = trial->exit_share,
		.count_by_address = kernel->per_cpu.preempt_count,
	};
}

/* Returns the link, which keeps its program, or a negative errno. */
static int attach(const struct kernel *kernel, enum link_kind link, enum program_role role,
		  const struct symbol *function)
{
	struct program_target target = trials_target(kernel, link, role);

	target.btf_id = link == LINK_FENTRY ? function->btf_id : 0;

	autoclose int program = program_load(kernel->probes.templates, role, &target);

	return program < 0 ?
		       program :
		       program_link(program, role,
				    &(struct link_targets){ target.multi, 1, &(uint64_t){ COOKIE },
							    &function->btf_id,
							    &function->address });
}

/* Exits go on first, as in a trace. Returns 0 or a negative errno. */
static int trace_call(const struct kernel *kernel, enum link_kind link,
		      const struct symbol *function)
{
	bool kprobe = link == LINK_KPROBE,
	     session = kprobe && kernel_has(kernel, FEATURE_KPROBE_SESSIONS);
	autoclose int exit = attach(kernel, link,
				    session ? PROGRAM_SESSION :
				    kprobe  ? PROGRAM_KPROBE_EXIT :
					      PROGRAM_EXIT,
				    function);

	if (exit < 0)
		return exit;

	autoclose int entry =
		session ? -1 :
			  attach(kernel, link, kprobe ? PROGRAM_KPROBE_ENTRY : PROGRAM_ENTRY,
				 function);

	if (!session && entry < 0)
		return entry;
	kernel->probes.results->trial = (struct trial_results){};
	getpgid(NO_SUCH_PROCESS);
	return 0;
}

/* Whether `from` may go on to `function` by a jump, as the dispatcher of system calls does. */
static bool jumps_to(struct machine_code *code, const struct symbol *from, uint64_t function)
{
	struct instruction jump;

	for (uint32_t at = 0; at < from->size; at += jump.size) {
		machine_code_at(code, from, from->address + at, &jump);
		if ((jump.flow == FLOW_JUMP || jump.flow == FLOW_BRANCH) &&
		    (jump.target == function || !branch_target(code->probes->kallsyms, &jump)))
			return true;
	}
	return false;
}

/* The kernel's unwinder cannot judge this: by frame pointers, it misses just this caller. */
static bool follows_call_of(const struct kernel *kernel, uint64_t site,
			    const struct symbol *function)
{
	const struct symbol *caller = kallsyms_around(&kernel->kallsyms, site - 1), *callee;
	cleanup(machine_code_deinit) struct machine_code code = { &kernel->probes };
	struct instruction call = {};
	uint64_t at = caller ? caller->address : 0;

	for (; caller && at < site; at += call.size)
		machine_code_at(&code, caller, at, &call);
	if (at != site || call.flow != FLOW_CALL)
		return false;
	callee = branch_target(&kernel->kallsyms, &call);
	return !callee || callee->address == function->address ||
	       jumps_to(&code, callee, function->address);
}

static const char *find_fault(const struct trial_results *seen)
{
	const struct trial_sample *entry = &seen->entry, *exit = &seen->exit;

	if (!entry->runs)
		return "its probe on getpgid() did not run when that was called";
	if (entry->runs != 1 || exit->runs != 1)
		return "its probe on getpgid() did not see one entry and one exit";
	if (entry->call != exit->call || !entry->on_task_stack || !exit->on_task_stack ||
	    entry->cookie != COOKIE || exit->cookie != COOKIE)
		return "an exit could not be matched with its entry";
	if (entry->preempt_count > PREEMPT_MASK || exit->preempt_count > PREEMPT_MASK)
		return "a task's call did not have a task's preempt count";
	if ((int)entry->value != NO_SUCH_PROCESS || (int)exit->value != -ESRCH)
		return "it read a wrong argument or return value";
	return NULL;
}

static void run_trial(struct kernel *kernel, enum link_kind link, struct trial *trial)
{
	const struct symbol *function = kallsyms_find(&kernel->kallsyms, TRIAL_FUNCTION);
	const struct trial_results *seen = &kernel->probes.results->trial;
	int error = function ? trace_call(kernel, link, function) : -ENOENT;
	const char *fault = error ? NULL : find_fault(seen);

	*trial = (struct trial){ .tried = true };
	if (!error)
		debug("trial of %s: %u entries and %u exits, with preempt counts %#x and %#x",
		      link_name(link), seen->entry.runs, seen->exit.runs, seen->entry.preempt_count,
		      seen->exit.preempt_count);
	if (error || fault) {
		snprintf(trial->failure, sizeof(trial->failure), "%s%s",
			 fault ?: "attaching to getpgid() failed (-v may say why): ",
			 fault ? "" : strerror(error == -KERNEL_ENOTSUPP ? ENOTSUP : -error));
		return;
	}
	trial->entry_share = seen->entry.preempt_count;
	trial->exit_share = seen->exit.preempt_count;
	trial->finds_sites = follows_call_of(kernel, seen->site, function);
	/* Only a trampoline stays between a function and its caller while the function runs. */
	trial->unwinds = link == LINK_KPROBE;
	for (size_t i = 0; i < ARRAY_SIZE(seen->unwound); i++)
		trial->unwinds |= seen->unwound[i] == seen->site;
}

bool trials_try_link(struct kernel *kernel, enum link_kind link)
{
	struct features *features = &kernel->features;
	struct trial *trial = &features->trials[link];

	if (!trial->tried && kernel_offers(kernel, link)) {
		run_trial(kernel, link, trial);
		features->has[link_features[link]] = !trial->failure[0];
	}
	return kernel_offers(kernel, link);
}

/* The hardirq count has moved between kernels, and BTF does not say where it is. */
int trials_try_interrupt(struct kernel *kernel)
{
	const volatile uint32_t *bits = &kernel->probes.results->irq_bits;
	const struct program_target target = { .count_by_address = kernel->per_cpu.preempt_count };
	autoclose int program = program_load(kernel->probes.templates, PROGRAM_TIMER, &target);
	autoclose int link = program < 0 ? program : program_link(program, PROGRAM_TIMER, NULL);

	if (link < 0)
		return fail_errno(link, "cannot attach to the timer tracepoint");
	for (int i = 0; i < IRQ_SAMPLE_TRIES && !(*bits & ABOVE_SOFTIRQ_BITS); i++)
		clock_sleep(NS_PER_MS);

	uint32_t seen = *bits & ABOVE_SOFTIRQ_BITS;

	if (!seen)
		return fail(ENODATA, "cannot tell interrupts from tasks: no timer showed in the "
				     "preempt count");

	uint32_t unit = 1U << (31 - __builtin_clz(seen));

	kernel->features.hardirq_mask = (unit << HARDIRQ_BITS) - unit;
	kernel->features.nmi_mask = ABOVE_SOFTIRQ_BITS & -(unit << HARDIRQ_BITS);
	return 0;
}
