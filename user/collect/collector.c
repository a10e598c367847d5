/* Sets up the BPF side of a trace: its maps, its settings and its hooks on the scheduler. */
#include "collect/collector.h"

#include "base/file.h"

#include "collector.skel.h"

#define DEFAULT_RING_SIZE (UINT64_C(16) << 20)
#define DEFAULT_RINGS_TOTAL (UINT64_C(256) << 20)
#define MEMINFO_LIMIT 16384
#define HOOK_COPIES 3
#define TASK_HOOKS 2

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

	if (options->no_records)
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

/* Member by member, as the fast path depends on the padding staying zero too. */
static void set_options(struct call_options *to, const struct collector_request *request)
{
	const struct collector_options *options = request->options;
	unsigned int needs = request->needs;

	if (options->histogram)
		to->buckets = options->histogram->layout;
	to->filter = request->scope->calls;
	to->hiding = request->plan->hiding;
	to->excludes_cpus = request->scope->cpus != NULL;
	to->cgroups = !!(needs & HAS_CONTAINERS);
	to->cgroup_filter = cgroup_filters_are_set(&request->scope->cgroups);
	to->no_records = options->no_records;
	to->call_stats = options->stats_room != 0;
	to->buckets_by_cgroup = options->groups && !verdicts_config(request->verdicts).groups;
	to->exit_state = !!(needs & HAS_FLAGS);
	to->args = !!(needs & HAS_ARGS);
	to->strings = !!(needs & HAS_STRINGS);
	to->retval = !!(needs & HAS_RETVALS);
	to->stacks = needs & HAS_ALL_BACKTRACES ? STACKS_OF_ALL :
		     needs & HAS_BACKTRACES	? STACKS_OF_ROOTS :
						  STACKS_NONE;
	to->sleep_time = !!(needs & HAS_SLEEP_TIMES);
}

static void configure(struct collector *self)
{
	static const struct call_options none;
	const struct plan *plan = self->plan;
	const struct kernel *kernel = plan->kernel;
	struct call_options *options = &self->bpf->rodata->options;
	uint64_t text_start = kernel_address_of(kernel, "_stext");
	bool trampolines = plan_uses_trampolines(plan);

	set_options(options, &self->request);
	self->bpf->rodata->recipes = *self->request.recipes;
	self->bpf->rodata->config = (struct collector_config){
		.pid_namespace = kernel->probes.pid_namespace,
		.ftrace_enabled = kernel->ftrace_enabled,
		.preempt_count = kernel->per_cpu.preempt_count,
		.runqueues = kernel->per_cpu.runqueues,
		.bpf_prog_active = kernel->per_cpu.bpf_prog_active,
		.return_hook = kernel_has(kernel, FEATURE_KPROBE_SESSIONS) ?
				       0 :
				       kernel_address_of(kernel, "arch_rethook_trampoline"),
		.graph_hook = kernel_address_of(kernel, "return_to_handler"),
		.text_start = text_start,
		.text_size = text_start ? MAX(kernel_address_of(kernel, "_etext"), text_start) -
						  text_start :
					  0,
		.pid_level = kernel->probes.pid_level,
		.agent_pid = kernel->probes.agent_pid,
		.stack_size = kernel->probes.stack_size,
		.hardirq_mask = kernel->features.hardirq_mask,
		.nmi_mask = kernel->features.nmi_mask,
		.slots = count_slots(kernel),
		.copies = plan->copies,
		.verdicts = verdicts_config(self->request.verdicts),
		.direct_loads = kernel_has(kernel, FEATURE_DIRECT_LOADS),
		.preemptible = kernel_has(kernel, FEATURE_PREEMPTION) && trampolines,
		.kprobes = plan_uses(plan, LINK_KPROBE),
		.skips_by_graph = !trampolines && plan->kprobe_roots < plan->points.count,
		.shadow_stacks = !kernel_has(kernel, FEATURE_RETURN_POOL),
		.targeted = self->request.targeted,
		.held_loaders = self->request.held_loaders,
		.inherit = !self->request.scope->no_inherit,
		.fast_path = kernel->probes.stack_size == FAST_PATH_STACK_SIZE &&
			     memcmp((const char *)options, (const char *)&none, sizeof(none)) == 0,
	};
}

static void list_task_hooks(const struct collector *self,
			    struct bpf_program *hooks[TASK_HOOKS][HOOK_COPIES])
{
	static const char *const names[TASK_HOOKS] = { "follow_rename", "follow_exec" };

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
	bool kprobes = plan_uses(plan, LINK_KPROBE), fentry = plan_uses_trampolines(plan);
	bool fast = self->bpf->rodata->config.fast_path;
	bool sessions = kernel_has(kernel, FEATURE_KPROBE_SESSIONS);
	bool uncounted = kprobes && !kernel_has(kernel, FEATURE_KPROBE_MISSES);
	struct bpf_program *hooks[TASK_HOOKS][HOOK_COPIES];

	list_task_hooks(self, hooks);
	/* follow_exec only matters to a trace of chosen tasks. */
	for (int hook = 0; hook < TASK_HOOKS; hook++) {
		for (int copy = 0; copy < HOOK_COPIES; copy++)
			bpf_program__set_autoload(
				hooks[hook][copy],
				(hook == 0 || self->request.targeted) &&
					(copy == 0 || kernel_has(kernel, FEATURE_PREEMPTION)));
	}
	bpf_program__set_autoload(self->bpf->progs.mark_new_task, self->request.targeted);
	bpf_program__set_autoload(self->bpf->progs.count_cpu_skips, kprobes);
	bpf_program__set_autoload(self->bpf->progs.on_entry, fentry && !fast);
	bpf_program__set_autoload(self->bpf->progs.on_exit, fentry && !fast);
	bpf_program__set_autoload(self->bpf->progs.on_fast_entry, fentry && fast);
	bpf_program__set_autoload(self->bpf->progs.on_fast_exit, fentry && fast);
	bpf_program__set_autoload(self->bpf->progs.on_session, kprobes && sessions);
	bpf_program__set_autoload(self->bpf->progs.on_kprobe_entry, kprobes && !sessions);
	bpf_program__set_autoload(self->bpf->progs.on_kprobe_exit, kprobes && !sessions);
	bpf_program__set_autoload(self->bpf->progs.on_interrupt, uncounted);
	bpf_program__set_autoload(self->bpf->progs.on_nmi, uncounted);
	bpf_program__set_autoload(self->bpf->progs.on_module_load,
				  plan->later_link != LINK_KINDS &&
					  kernel_address_of(kernel, "__traceiter_module_load"));
	bpf_program__set_autoload(self->bpf->progs.release_root, self->request.verdicts->holds);
	bpf_program__set_autoload(self->bpf->progs.on_branch,
				  self->request.options->branches.count);
	bpf_program__set_autoload(self->bpf->progs.on_trigger, self->request.triggers);
	bpf_program__set_autoload(self->bpf->progs.on_kprobe_trigger, self->request.triggers);
	bpf_program__set_autoload(self->bpf->progs.hold_loader, self->request.held_loaders);
}

/* Before it fails an allocation, the kernel evicts the page cache and starves everyone else. */
static int check_ring_memory(const struct kernel *kernel, const struct collector_options *options)
{
	static const char key[] = "MemAvailable:";
	uint64_t needed = collector_ring_memory(kernel, options) >> 20;
	autofree char *text = NULL;

	if (file_read("/proc/meminfo", MEMINFO_LIMIT, &text) < 0 || !strstr(text, key))
		return 0;

	uint64_t available = strtoull(strstr(text, key) + strlen(key), NULL, 10) >> 10;

	/* A ring is mapped twice, and vmap() takes no more pages than the machine has. */
	if (2 * ring_size(kernel, options) > (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize())
		return fail(ENOMEM, "a ring can take at most half of this machine's memory; ask "
				    "for less with -m");
	if (needed > available)
		return fail(ENOMEM,
			    "the rings of %u CPUs need %" PRIu64 " MB, and %" PRIu64
			    " MB are available; ask for less with -m",
			    count_online(kernel), needed, available);
	return 0;
}

static int create_rings(struct collector *self)
{
	const struct kernel *kernel = self->plan->kernel;

	self->source.ring_size = ring_size(kernel, self->request.options);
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

/* Each has one entry unless it is used. */
static void size_verdict_maps(const struct collector *self)
{
	const struct verdict_config *config = &self->bpf->rodata->config.verdicts;
	const struct collector_options *options = self->request.options;
	const struct collector_bpf *bpf = self->bpf;
	uint32_t slots = count_slots(self->plan->kernel);
	const struct {
		struct bpf_map *map;
		bool used;
		size_t entries;
	} maps[] = {
		{ bpf->maps.function_facts, config->any || options->stats_room,
		  self->plan->most_points },
		{ bpf->maps.blocks, config->holds, HOLD_BLOCKS },
		{ bpf->maps.ops, config->evaluates, MAX_OPS },
		{ bpf->maps.globs, config->evaluates, MAX_GLOBS },
		{ bpf->maps.program_sets, config->evaluates, MAX_PROGRAM_SETS },
		{ bpf->maps.machines, config->evaluates, slots },
		{ bpf->maps.judged_calls, config->evaluates, (size_t)slots * config->judged_depth },
		{ bpf->maps.group_texts, config->groups, MAX_GROUP_TEXTS },
		{ bpf->maps.group_buckets, options->groups, MAX_GROUP_BUCKETS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++) {
		if (maps[i].used)
			bpf_map__set_max_entries(maps[i].map, maps[i].entries ?: 1);
	}
}

static int load(struct collector *self, const struct collector *earlier)
{
	const struct scope *scope = self->request.scope;
	const struct kernel *kernel = self->plan->kernel;
	struct collector_bpf *bpf = self->bpf;

	bpf_map__set_max_entries(bpf->maps.slots,
				 roundup(count_slots(kernel), slots_per_mapping()));
	bpf_map__set_max_entries(bpf->maps.rings, kernel->possible_cpus);
	bpf_map__set_max_entries(bpf->maps.targets, scope->pids.count + scope->tids.count + 1);
	bpf_map__set_max_entries(bpf->maps.exit_guards,
				 bpf->rodata->config.preemptible ? self->plan->most_points : 1);
	bpf_map__set_max_entries(bpf->maps.buckets, bpf->rodata->options.buckets.count ?: 1);
	if (bpf->rodata->options.cgroup_filter)
		bpf_map__set_max_entries(bpf->maps.chosen_cgroups, MAX_CHOSEN_CGROUPS);
	if (bpf->rodata->options.call_stats) {
		bpf_map__set_max_entries(bpf->maps.call_stats, self->request.options->stats_room);
		bpf_map__set_max_entries(bpf->maps.start_times, count_slots(kernel));
	}
	size_verdict_maps(self);
	if (!self->request.targeted)
		bpf_map__set_max_entries(bpf->maps.marks, 1);

	int error = bpf_map__set_inner_map_fd(bpf->maps.rings, self->source.rings.at[0]);

	if (!error && earlier)
		error = bpf_map__reuse_fd(bpf->maps.marks, bpf_map__fd(earlier->bpf->maps.marks));
	error = error ?: program_templates_load(&self->templates, &kernel->types, bpf->skeleton);
	error = error ?: hand_out_rings(self);
	if (error)
		return fail_errno(error, "the kernel rejects the collector (-v says why)");

	self->state = &bpf->bss->state;
	self->state->fresh_slot = FIRST_TASK_SLOT(kernel->possible_cpus);
	for (uint32_t cpu = 0; cpu < kernel->possible_cpus; cpu++)
		self->state->cpus[cpu].excluded = scope->cpus && !scope->cpus[cpu];
	for (uint32_t cpu = 0; cpu < kernel->possible_cpus; cpu++)
		self->state->cpus[cpu].next_block = cpu * (HOLD_BLOCKS / kernel->possible_cpus);
	self->buckets = bpf_map__fd(bpf->maps.buckets);
	self->chosen_cgroups = bpf_map__fd(bpf->maps.chosen_cgroups);
	self->call_stats = bpf_map__fd(bpf->maps.call_stats);
	self->start_times = bpf_map__fd(bpf->maps.start_times);
	self->group_texts = bpf_map__fd(bpf->maps.group_texts);
	self->group_buckets = bpf_map__fd(bpf->maps.group_buckets);
	self->verdict_maps =
		(struct verdict_maps){ bpf_map__fd(bpf->maps.function_facts),
				       bpf_map__fd(bpf->maps.program_sets),
				       bpf_map__fd(bpf->maps.ops), bpf_map__fd(bpf->maps.globs) };
	self->source.state = self->state;
	self->source.slots = bpf_map__fd(bpf->maps.slots);
	self->source.slot_count = count_slots(kernel);
	self->source.cpus = kernel->possible_cpus;
	if (self->request.verdicts->holds) {
		const struct root_test *test = &self->request.verdicts->test;

		self->source.blocks = bpf_map__fd(bpf->maps.blocks);
		self->source.release_root = bpf_program__fd(bpf->progs.release_root);
		self->source.release_after = test->error ? 0 : test->slower_than;
	}
	return verdicts_upload(self->request.verdicts, &self->verdict_maps);
}

int collector_create(struct collector **out, const struct collector_request *request,
		     const struct collector *earlier)
{
	const struct kernel *kernel = request->plan->kernel;

	if (kernel_has(kernel, HAZARD_RING_SLEEPS) && !request->options->no_records)
		return fail(ENOTSUP,
			    "on this real-time kernel a BPF ring buffer can sleep inside the "
			    "scheduler and hang it; update to one with the fix for CVE-2024-50138. "
			    "'latency' and 'monitor' need no ring, and work");

	struct collector *self = NEW(struct collector);
	int error = program_templates_init();

	self->request = *request;
	self->plan = request->plan;
	self->bpf = error ? NULL : collector_bpf__open();
	if (self->bpf) {
		configure(self);
		choose_programs(self);
		error = check_ring_memory(kernel, request->options) ?: create_rings(self);
		error = error ?: load(self, earlier);
	} else {
		error = fail_errno(errno, "cannot open the collector");
	}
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
	array_each(link, &self->branch_links)
		bpf_link__destroy(*link);
	free(self->branch_links.at);
	attachment_deinit(&self->attachment);
	collector_bpf__destroy(self->bpf);
	program_templates_deinit(&self->templates);
	array_each(ring, &self->source.rings)
		close(*ring);
	free(self->source.rings.at);

	free(self);
}

static int add_target(const struct collector *self, uint32_t target)
{
	return bpf_map_update_elem(bpf_map__fd(self->bpf->maps.targets), &target,
				   &(uint8_t){ true }, BPF_ANY);
}

static int run_on_cpu(const struct bpf_program *program, uint32_t cpu)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);
	int error = bpf_prog_test_run_opts(bpf_program__fd(program), &run);

	return error == -ENXIO ? 0 : error; /* offline */
}

static int follow_tasks(const struct collector *self, pid_t command)
{
	const struct scope *scope = self->request.scope;
	const struct kernel *kernel = self->plan->kernel;
	int error = command ? add_target(self, TARGET_PROCESS(command)) : 0;

	array_each(pid, &scope->pids)
		error = error ?: add_target(self, TARGET_PROCESS(*pid));
	array_each(tid, &scope->tids)
		error = error ?: add_target(self, TARGET_THREAD(*tid));
	error = error ?: collector_bpf__attach(self->bpf);

	for (uint32_t cpu = 0; cpu < kernel->possible_cpus && !error; cpu++)
		error = run_on_cpu(self->bpf->progs.init_cpu, cpu);
	return error ? fail_errno(error, "cannot attach to the scheduler's tracepoints") : 0;
}

/* The kernel checks that each lies on an instruction, in a function where kprobes are safe. */
static int probe_branches(struct collector *self)
{
	array_each(address, &self->request.options->branches) {
		LIBBPF_OPTS(bpf_kprobe_opts, options, .bpf_cookie = *address, .offset = *address);
		struct bpf_link *link =
			bpf_program__attach_kprobe_opts(self->bpf->progs.on_branch, NULL, &options);

		if (!link)
			return fail_errno(errno, "cannot put a kprobe on a branch");
		*array_add(&self->branch_links) = link;
	}
	return 0;
}

int collector_attach(struct collector *self, pid_t command, const volatile sig_atomic_t *cancelled)
{
	int guards = self->bpf->rodata->config.preemptible ?
			     bpf_map__fd(self->bpf->maps.exit_guards) :
			     -1;

	attachment_init(&self->attachment, self->plan, &self->templates, guards, cancelled);

	int error = follow_tasks(self, command) ?: probe_branches(self);

	return error ?: attachment_add(&self->attachment);
}

void collector_count_verdicts(const struct collector *self, struct event *end)
{
	for (uint32_t cpu = 0; cpu < self->source.cpus; cpu++) {
		end->counted_in_kernel.calls += self->state->cpus[cpu].discarded;
		end->counted_in_kernel.rejected += self->state->cpus[cpu].rejected;
		end->counted_in_kernel.failed_reads += self->state->cpus[cpu].failed_reads;
	}
}

int collector_count_skips(const struct collector *self)
{
	int error = 0;

	if (!plan_uses(self->plan, LINK_KPROBE))
		return 0;
	for (uint32_t cpu = 0; cpu < self->source.cpus && !error; cpu++) {
		if (self->state->cpus[cpu].traced)
			error = run_on_cpu(self->bpf->progs.count_cpu_skips, cpu);
	}
	return error;
}

int collector_hook_misses(const struct collector *self, uint64_t *unfollowed)
{
	struct bpf_program *hooks[TASK_HOOKS][HOOK_COPIES];
	int error = 0;

	*unfollowed = 0;
	list_task_hooks(self, hooks);
	for (int hook = 0; hook < TASK_HOOKS && bpf_program__autoload(hooks[hook][0]); hook++) {
		uint64_t least = UINT64_MAX, misses = 0;

		for (int copy = 0; copy < HOOK_COPIES && bpf_program__autoload(hooks[hook][copy]);
		     copy++) {
			error = error ?:
					program_misses(bpf_program__fd(hooks[hook][copy]), &misses);
			least = MIN(least, misses);
		}
		*unfollowed += least;
	}
	return error;
}

int collector_check(const struct collector *self)
{
	int error = kernel_check_ftrace(self->plan->kernel);

	if (!error && self->state->ftrace_was_off)
		return fail(ENODEV, "ftrace was switched off for a while (sysctl "
				    "kernel.ftrace_enabled), and no probe ran meanwhile");
	return error;
}
