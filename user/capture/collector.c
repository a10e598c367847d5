/* Sets up the BPF side of a trace: its maps, its settings and its hooks on the scheduler. */
#include "capture/collector.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/log.h"
#include "capture/arch.h"
#include "collector.skel.h"

#define DEFAULT_RING_SIZE (UINT64_C(16) << 20)
#define DEFAULT_RINGS_TOTAL (UINT64_C(256) << 20)
#define HOOK_COPIES 3
#define TASK_HOOKS 3

static uint32_t count_online(const struct kernel *kernel)
{
	uint32_t count = 0;

	for (uint32_t cpu = 0; cpu < kernel->possible_cpus; cpu++)
		count += kernel->online[cpu];
	return count;
}

/* A ring is a power of two, and at least a page. */
static uint64_t ring_size(const struct kernel *kernel, const struct collector_options *options)
{
	uint64_t size = getpagesize();

	if (options->histogram)
		return size;
	while (options->ring_size ? size < options->ring_size :
				    size < DEFAULT_RING_SIZE &&
					    2 * size * count_online(kernel) <= DEFAULT_RINGS_TOTAL)
		size *= 2;
	return size;
}

uint64_t collector_ring_memory(const struct kernel *kernel, const struct collector_options *options)
{
	return ring_size(kernel, options) * count_online(kernel);
}

static uint32_t count_slots(const struct kernel *kernel)
{
	return FIRST_TASK_SLOT(kernel->possible_cpus) + TASK_SLOTS;
}

uint64_t collector_map_memory(const struct kernel *kernel)
{
	return count_slots(kernel) * sizeof(struct slot) + sizeof(struct collector_state) +
	       TID_LIMIT * (sizeof(uint8_t) + sizeof(uint16_t));
}

struct comm_filter comm_filter_of(const char *name)
{
	size_t length = strlen(name);
	bool prefix = length && name[length - 1] == '*';
	size_t kept = MIN(length - prefix, COMM_SIZE - 1);
	struct comm_filter filter = {};

	memcpy(filter.value, name, kept);
	memset(filter.mask, 0xff, kept + !prefix);
	return filter;
}

static int configure(struct collector *self, const struct collector_options *options,
		     const struct task_filters *tasks)
{
	const struct plan *plan = self->plan;
	const struct kernel *kernel = plan->kernel;
	const struct symbol *text_end = kallsyms_find(&kernel->kallsyms, "_etext");
	struct collector_config *config = &self->bpf->rodata->config;

	*config = (struct collector_config){
		.pid_namespace = kernel->probed->pid_namespace,
		.pid_level = kernel->probed->pid_level,
		.agent_pid = kernel->probed->agent_pid,
		.stack_size = 1U << (32 - __builtin_clz(kernel->probed->stack_room)),
		.text_end = text_end ? (uint32_t)text_end->address : 0,
		.slots = count_slots(kernel),
		.max_depth = options->max_depth,
		.copies = plan->copies,
		.comm_count = tasks->comms.count,
		.direct_loads = kernel->has_direct_loads,
		.preemptible = kernel->preemption != PREEMPTION_OFF &&
			       plan->linked[LINK_KPROBE] < plan->points.count,
		.targeted = self->targeted,
		.inherit = !tasks->no_inherit,
		.hiding = plan->hiding,
		.no_irqs = options->no_irqs,
		.exit_state = options->exit_flags,
		.args = options->args,
		.strings = options->strings,
		.retval = options->retval,
		.stacks = options->stacks,
		.sleep_time = options->sleep_time,
		.cgroups = options->cgroups,
		.metering = options->meters != 0,
		.cgroup_filter = cgroup_filters_are_set(&tasks->cgroups),
	};
	if (options->meters) {
		bpf_map__set_max_entries(self->bpf->maps.meters, options->meters);
		bpf_map__set_max_entries(self->bpf->maps.meter_lanes, config->slots);
		bpf_map__set_max_entries(self->bpf->maps.result_masks, plan->points.count);
	}
	if (options->histogram)
		config->buckets = options->histogram->layout;
	config->plain = config->stack_size == PLAIN_STACK_SIZE && !options->histogram &&
			!config->cgroups && !tasks->cpus && !config->comm_count &&
			!config->max_depth && !config->hiding && !config->no_irqs &&
			!config->exit_state && !config->args && !config->retval &&
			!config->stacks && !config->sleep_time;
	for (size_t i = 0; i < tasks->comms.count; i++)
		config->comms[i] = comm_filter_of(tasks->comms.at[i]);
	return kernel_find_irq_bits(kernel, &config->hardirq_mask, &config->nmi_mask);
}

static void list_task_hooks(const struct collector *self,
			    struct bpf_program *hooks[TASK_HOOKS][HOOK_COPIES])
{
	static const char *const names[TASK_HOOKS] = { "follow_rename", "mark_new_task",
						       "follow_exec" };

	for (int hook = 0; hook < TASK_HOOKS; hook++) {
		for (int copy = 0; copy < HOOK_COPIES; copy++) {
			autofree char *name = must_format("%s_%d", names[hook], copy);

			hooks[hook][copy] = bpf_object__find_program_by_name(self->bpf->obj, name);
		}
	}
}

static void choose_programs(struct collector *self)
{
	const struct plan *plan = self->plan;
	const struct kernel *kernel = plan->kernel;
	bool kprobes = plan->linked[LINK_KPROBE],
	     fentry = plan->linked[LINK_KPROBE] < plan->points.count;
	bool plain = self->bpf->rodata->config.plain;
	struct bpf_program *hooks[TASK_HOOKS][HOOK_COPIES];

	list_task_hooks(self, hooks);
	/* All but the first hook only keep the marks of chosen tasks. */
	for (int hook = 0; hook < TASK_HOOKS; hook++) {
		for (int copy = 0; copy < HOOK_COPIES; copy++)
			bpf_program__set_autoload(
				hooks[hook][copy],
				(hook == 0 || self->targeted) &&
					(copy == 0 || kernel->preemption != PREEMPTION_OFF));
	}
	bpf_program__set_autoload(self->bpf->progs.on_entry, fentry && !plain);
	bpf_program__set_autoload(self->bpf->progs.on_exit, fentry && !plain);
	bpf_program__set_autoload(self->bpf->progs.on_plain_entry, fentry && plain);
	bpf_program__set_autoload(self->bpf->progs.on_plain_exit, fentry && plain);
	bpf_program__set_autoload(self->bpf->progs.on_session, kprobes);
	bpf_program__set_type(self->bpf->progs.on_session, BPF_PROG_TYPE_KPROBE);
	self->templates.any_function =
		kernel_btf_function(&kernel->types, SYSCALL_PREFIX "getpgid");
	if (kprobes) {
		self->templates.session_is_return =
			kernel_btf_function(&kernel->types, "bpf_session_is_return");
		self->templates.session_cookie =
			kernel_btf_function(&kernel->types, "bpf_session_cookie");
	}
}

static int create_rings(struct collector *self, const struct collector_options *options)
{
	const struct kernel *kernel = self->plan->kernel;

	self->source.ring_size = ring_size(kernel, options);
	for (uint32_t i = count_online(kernel); i--;) {
		int ring = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "bpfgraph_ring", 0, 0,
					  self->source.ring_size, NULL);

		if (ring < 0)
			return fail_errno(ring,
					  "cannot make a ring of %" PRIu64
					  " KB for each CPU; ask for "
					  "less with -m",
					  self->source.ring_size >> 10);
		*array_add(&self->source.rings) = ring;
	}
	return 0;
}

/* A CPU that comes online later shares another's ring. */
static int hand_out_rings(const struct collector *self)
{
	const struct kernel *kernel = self->plan->kernel;
	autofree uint32_t *cpus = must_alloc(kernel->possible_cpus, sizeof(*cpus));
	autofree int *rings = must_alloc(kernel->possible_cpus, sizeof(*rings));
	uint32_t count = kernel->possible_cpus;

	for (uint32_t cpu = 0, next = 0; cpu < count; cpu++) {
		cpus[cpu] = cpu;
		rings[cpu] =
			self->source.rings
				.at[kernel->online[cpu] ? next++ : cpu % self->source.rings.count];
	}
	/* Each update of a map of maps waits for an RCU grace period; a batch waits once. */
	return bpf_map_update_batch(bpf_map__fd(self->bpf->maps.rings), cpus, rings, &count, NULL);
}

static int load(struct collector *self, const struct task_filters *tasks,
		const struct collector *earlier)
{
	const struct kernel *kernel = self->plan->kernel;
	struct collector_bpf *bpf = self->bpf;

	bpf_map__set_max_entries(bpf->maps.slots, roundup(count_slots(kernel), SLOTS_PER_MAPPING));
	bpf_map__set_max_entries(bpf->maps.rings, kernel->possible_cpus);
	bpf_map__set_max_entries(bpf->maps.targets, tasks->pids.count + tasks->tids.count + 1);
	bpf_map__set_max_entries(bpf->maps.exit_guards,
				 bpf->rodata->config.preemptible ? self->plan->points.count : 1);
	bpf_map__set_max_entries(bpf->maps.buckets, bpf->rodata->config.buckets.count ?: 1);
	if (bpf->rodata->config.cgroup_filter)
		bpf_map__set_max_entries(bpf->maps.chosen_cgroups, MAX_CHOSEN_CGROUPS);
	if (!self->targeted)
		bpf_map__set_max_entries(bpf->maps.marks, 1);

	int error = bpf_map__set_inner_map_fd(bpf->maps.rings, self->source.rings.at[0]);

	if (!error && earlier)
		error = bpf_map__reuse_fd(bpf->maps.marks, bpf_map__fd(earlier->bpf->maps.marks));
	error = error ?: collector_bpf__load(bpf) ?: hand_out_rings(self);
	if (error)
		return fail_errno(error, "the kernel rejects the collector (-v says why)");

	self->state = &bpf->bss->state;
	self->state->fresh_slot = FIRST_TASK_SLOT(kernel->possible_cpus);
	for (uint32_t cpu = 0; cpu < kernel->possible_cpus; cpu++)
		self->state->cpus[cpu].excluded = tasks->cpus && !tasks->cpus[cpu];
	self->buckets = bpf_map__fd(bpf->maps.buckets);
	self->chosen_cgroups = bpf_map__fd(bpf->maps.chosen_cgroups);
	self->meters = bpf_map__fd(bpf->maps.meters);
	self->result_masks = bpf_map__fd(bpf->maps.result_masks);
	self->source.state = self->state;
	self->source.slots = bpf_map__fd(bpf->maps.slots);
	self->source.slot_count = count_slots(kernel);
	self->source.cpus = kernel->possible_cpus;
	return 0;
}

int collector_create(struct collector **out, const struct plan *plan,
		     const struct collector_options *options, const struct task_filters *tasks,
		     bool targeted, const struct collector *earlier)
{
	struct collector *self = NEW(struct collector);
	int error = program_templates_init(&self->templates);

	self->plan = plan;
	self->targeted = targeted;
	self->bpf = error ? NULL : collector_bpf__open();
	if (self->bpf) {
		program_tolerate_hidden_modules(self->bpf->obj);
		error = configure(self, options, tasks);
		choose_programs(self);
		error = error ?: create_rings(self, options) ?: load(self, tasks, earlier);
	} else {
		error = fail_errno(errno, "cannot open the collector");
	}
	program_templates_seal(&self->templates);
	if (error)
		collector_destroy(self);
	else
		*out = self;
	return error;
}

void collector_destroy(struct collector *self)
{
	if (!self)
		return;
	attachment_deinit(&self->attachment);
	collector_bpf__destroy(self->bpf);
	program_templates_deinit(&self->templates);
	array_each(ring, &self->source.rings)
		close(*ring);
	free(self->source.rings.at);
	free(self->misses_at_start.entry);
	free(self);
}

static int add_target(const struct collector *self, uint32_t target)
{
	const uint8_t present = 1;

	return bpf_map_update_elem(bpf_map__fd(self->bpf->maps.targets), &target, &present,
				   BPF_ANY);
}

static int follow_tasks(const struct collector *self, const struct task_filters *tasks,
			pid_t command)
{
	const struct kernel *kernel = self->plan->kernel;
	int error = command ? add_target(self, TARGET_PROCESS(command)) : 0;

	array_each(pid, &tasks->pids)
		error = error ?: add_target(self, TARGET_PROCESS(*pid));
	array_each(tid, &tasks->tids)
		error = error ?: add_target(self, TARGET_THREAD(*tid));
	error = error ?: collector_bpf__attach(self->bpf);

	for (uint32_t cpu = 0; cpu < kernel->possible_cpus && !error; cpu++) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

		error = bpf_prog_test_run_opts(bpf_program__fd(self->bpf->progs.greet_cpu), &run);
		error = error == -ENXIO ? 0 : error; /* offline */
	}
	return error ? fail_errno(error, "cannot attach to the scheduler's tracepoints") : 0;
}

static int publish_guards(const struct collector *self)
{
	uint32_t count = self->plan->points.count;
	autofree uint32_t *functions = must_alloc(count, sizeof(*functions));

	for (uint32_t i = 0; i < count; i++)
		functions[i] = i;

	int error = bpf_map_update_batch(bpf_map__fd(self->bpf->maps.exit_guards), functions,
					 self->attachment.guards, &count, NULL);

	return error ? fail_errno(error, "cannot set up the collector") : 0;
}

int collector_attach(struct collector *self, const struct task_filters *tasks, pid_t command,
		     const volatile sig_atomic_t *cancelled)
{
	int error =
		follow_tasks(self, tasks, command) ?:
			attachment_init(&self->attachment, self->plan, &self->templates, cancelled);

	if (!error && self->attachment.guards)
		error = publish_guards(self);
	if (!error)
		self->misses_at_start = guard_misses(self);
	return error;
}

uint64_t collector_hook_misses(const struct collector *self)
{
	struct bpf_program *hooks[TASK_HOOKS][HOOK_COPIES];
	uint64_t unfollowed = 0;

	list_task_hooks(self, hooks);
	for (int hook = 0; hook < TASK_HOOKS; hook++) {
		uint64_t least = program_misses(bpf_program__fd(hooks[hook][0]));

		for (int copy = 1; copy < HOOK_COPIES && bpf_program__autoload(hooks[hook][copy]);
		     copy++)
			least = MIN(least, program_misses(bpf_program__fd(hooks[hook][copy])));
		unfollowed += least;
	}
	return unfollowed;
}
