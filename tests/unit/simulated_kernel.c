/* Compiles bpf/collector.bpf.c for the host, and gives it maps, helpers, tasks and a scheduler. */
#include "simulated_kernel.h"

#include <arch.h>

/* The agent fills in `config` before the kernel freezes it. */
#define const
#include "maps.h"
#undef const

/* The loader binds these to kfuncs. */
static bool is_session_return(void *ctx);
static __u64 *find_session_cookie(void *ctx);
#undef CALL_SESSION_IS_RETURN
#undef CALL_SESSION_COOKIE
#define CALL_SESSION_IS_RETURN is_session_return
#define CALL_SESSION_COOKIE find_session_cookie

#define on_exit on_general_exit /* libc has an on_exit() */
#include "collector.bpf.c" // NOLINT(bugprone-suspicious-include)

#define STACKS 0xffffc90000004000
#define IRQ_STACK (TASKS + 1)
#define HARDIRQ_OFFSET 0x10000

/* An entry or exit program that is running. */
struct run {
	struct sim_call *call;
	bool exit;
	__u32 tag;
};

static struct kernel {
	struct sim_setup setup;
	struct task_struct tasks[TASKS + 1], *current;
	struct run run;
	struct rq rq;
	int active[2][MAX_COPIES]; /* prog->active, of the entry and of the exit programs */
	__u32 absent_holders; /* tasks other than ours that lie preempted in programs */
	__u64 ftrace_enabled;

	/* The contents of the maps. All functions share one set of programs. */
	struct slot slots[SLOTS];
	__u32 free_slots[SLOTS], free_count;
	struct exit_guards exit_guards;
	__u8 marks[TIDS_PER_PAGE];
	__u16 parking[TIDS_PER_PAGE];
} kernel;

static struct block all_blocks[HOLD_BLOCKS];

static void interruptible(void)
{
	if (kernel.run.call)
		kernel.setup.in_program();
}

/* A function has its own programs, with its tag built in, or shares them by a multi link. */
static __u32 loaded(__u32 placeholder)
{
	if (placeholder == LOADED_PREEMPT_SHARE || placeholder == LOADED_EXIT_SHARE)
		return kernel.setup.kprobes;
	if (kernel.setup.kprobes || placeholder == LOADED_COUNT_BY_ADDRESS)
		return 0;
	if (placeholder == LOADED_TAG)
		return kernel.run.call->function % 2 ? kernel.run.tag : 0;
	return config.copies > 1 ? PROGRAM_ID(0, kernel.run.exit, kernel.run.tag & TAG_COPY_MASK) :
				   0;
}

static __u32 arch_preempt_count(void)
{
	static const __u32 counts[] = {
		[SIM_SOFTIRQ] = SOFTIRQ_SERVING, [SIM_HARDIRQ] = HARDIRQ_OFFSET
	};

	return counts[kernel.run.call->context] + kernel.setup.kprobes;
}

static __u64 return_address(__u64 frame)
{
	return frame == kernel.run.call->frame ? kernel.run.call->site : 0;
}

static __u64 return_register(void)
{
	return -(__u64)kernel.run.call->fails;
}

static bool is_session_return(void *ctx)
{
	return kernel.run.exit;
}

static __u64 *find_session_cookie(void *ctx)
{
	return &kernel.run.call->session_cookie;
}

static __u64 bpf_ktime_get_ns(void)
{
	interruptible();
	return kernel.setup.read_clock();
}

static __u64 bpf_get_attach_cookie(void *ctx)
{
	return kernel.run.tag;
}

static struct task_struct *bpf_get_current_task_btf(void)
{
	return kernel.current;
}

static void count_pinned_tasks(void)
{
	kernel.rq.nr_pinned = kernel.absent_holders;
	for (int task = 0; task < TASKS; task++)
		kernel.rq.nr_pinned += kernel.tasks[task].migration_disabled != 0;
}

static void *bpf_map_lookup_elem(const void *map, const void *key)
{
	__u32 index = *(const __u32 *)key;

	if (map == &slots)
		return index < SLOTS ? &kernel.slots[index] : NULL;
	/* Every per-CPU offset is 0. */
	if (map == &per_cpu_sample)
		return *(void *const *)map;
	if (map == &blocks)
		return &all_blocks[index];
	if (map == &function_facts) {
		static struct function_facts facts = { UINT64_MAX };

		return &facts;
	}
	if (map == &rings)
		return &kernel;
	if (map == &exit_guards)
		return &kernel.exit_guards;
	if (map == &targets)
		return index == TARGET_PROCESS(FIRST_TID + BYSTANDER) ||
				       index == TARGET_THREAD(FIRST_TID + BYSTANDER) ?
			       NULL :
			       &kernel;
	if (map == &marks && !index)
		return kernel.marks;
	if (map == &parking && !index)
		return kernel.parking;
	abort();
}

static long bpf_map_push_elem(const void *map, const __u32 *value, __u64 flags)
{
	kernel.free_slots[kernel.free_count++] = *value;
	return 0;
}

static long bpf_map_pop_elem(const void *map, __u32 *value)
{
	if (!kernel.free_count)
		return -1;
	*value = kernel.free_slots[--kernel.free_count];
	return 0;
}

static long bpf_ringbuf_output(void *ring, const void *data, __u64 size, __u64 flags)
{
	struct batch batch;

	memset(&batch, 0xff, sizeof(batch));
	memcpy(&batch, data, size);
	return kernel.setup.send(&batch) ? 0 : -1;
}

static __u64 stack_base(uint32_t stack)
{
	return STACKS + 2 * stack * FAST_PATH_STACK_SIZE;
}

uint64_t sim_stack_top(uint32_t task, enum sim_context context)
{
	return stack_base(context == SIM_TASK ? task : IRQ_STACK) + FAST_PATH_STACK_SIZE - 256;
}

void sim_boot(const struct sim_setup *setup)
{
	kernel =
		(struct kernel){ *setup, .current = &kernel.tasks[BYSTANDER], .ftrace_enabled = 1 };
	for (int i = 0; i <= BYSTANDER; i++) {
		kernel.tasks[i] = (struct task_struct){
			.stack = (void *)stack_base(i),
			.pid = FIRST_TID + i,
			.tgid = FIRST_TID + i,
			.group_leader = &kernel.tasks[i],
			.real_parent = &kernel.tasks[BYSTANDER],
		};
	}
	for (int copy = 0; copy < MAX_COPIES; copy++)
		kernel.exit_guards.copy[copy] = address_of(&kernel.active[true][copy]);
	config = (struct collector_config){
		.ftrace_enabled = address_of(&kernel.ftrace_enabled),
		.runqueues = address_of(&kernel.rq),
		.return_hook = setup->no_sessions ? TEXT_START - 1 : 0,
		.text_start = TEXT_START,
		.text_size = TEXT_SIZE,
		.agent_pid = 1,
		.stack_size = FAST_PATH_STACK_SIZE,
		.hardirq_mask = 0xf * HARDIRQ_OFFSET,
		.nmi_mask = 0xf0 * HARDIRQ_OFFSET,
		.slots = SLOTS,
		.copies = setup->copies,
		.verdicts = { .error = 1, .any = setup->holds, .holds = setup->holds },
		.preemptible = !setup->kprobes,
		.kprobes = setup->kprobes,
		.targeted = setup->targeted,
		.fast_path = setup->fast_path,
	};
	memset(&state, 0, sizeof(state));
	state.fresh_slot = FIRST_TASK_SLOT(1);
	state.recording.ready = true;
	init_cpu(NULL);
}

/* The tracepoint fires in the previous task, with interrupts off. */
void sim_switch_to(uint32_t task, bool preempted)
{
	struct run preempted_run = kernel.run;

	kernel.run = (struct run){};
	count_pinned_tasks();
	on_switch(preempted, kernel.current, &kernel.tasks[task]);
	kernel.current = &kernel.tasks[task];
	kernel.run = preempted_run;
}

void sim_block_copies(uint8_t entries, uint8_t exits)
{
	for (int copy = 0; copy < MAX_COPIES; copy++) {
		kernel.active[false][copy] = entries >> copy & 1;
		kernel.active[true][copy] = exits >> copy & 1;
	}
	kernel.absent_holders = __builtin_popcount(entries) + __builtin_popcount(exits);
}

static void run_probe(struct sim_call *call, bool exit)
{
	void *ctx = (void *)(call->frame - CONTEXT_SIZE);

	if (kernel.setup.no_sessions)
		call->awaits_return = (exit ? on_kprobe_exit : on_kprobe_entry)(ctx) == 0;
	else if (kernel.setup.kprobes)
		call->awaits_return = on_session(ctx) == 0;
	else if (exit)
		(config.fast_path ? on_fast_exit : on_exit)(ctx);
	else
		(config.fast_path ? on_fast_entry : on_entry)(ctx);
}

/* As __bpf_prog_enter_recur() and __bpf_prog_exit_recur() do around a program. */
bool sim_run(struct sim_call *call, bool exit, uint32_t copy)
{
	struct run interrupted = kernel.run;

	if (kernel.active[exit][copy] || (kernel.setup.kprobes && exit && !call->awaits_return))
		return false;
	kernel.run = (struct run){ call, exit,
				   call->function << TAG_FUNCTION_SHIFT | ROLE_ROOT | copy |
					   (kernel.setup.holds ? TAG_JUDGED : 0) |
					   (kernel.setup.kprobes ? TAG_KPROBE : 0) };
	kernel.current->migration_disabled++;
	kernel.active[exit][copy]++;
	run_probe(call, exit);
	kernel.active[exit][copy]--;
	kernel.current->migration_disabled--;
	kernel.run = interrupted;
	return true;
}

void sim_forget_last_run(void)
{
	this_cpu()->last_run = (struct last_run){};
}

const struct batch *sim_batch(uint32_t slot)
{
	return &kernel.slots[slot].batch;
}

bool sim_is_visible(uint32_t slot)
{
	return !slot_is_held(&kernel.slots[slot], kernel.slots[kernel.slots[slot].holder].hold);
}

void sim_take_lists(void (*take)(const struct batch *batch))
{
	for (uint32_t first = 0; state.ready_lists && first < HOLD_BLOCKS; first++) {
		if (state.block_use[first] != BLOCK_READY)
			continue;
		for (uint32_t next = first + 1; next; next = all_blocks[next - 1].previous) {
			take(&all_blocks[next - 1].batch);
			state.block_use[next - 1] = BLOCK_FREE;
		}
	}
	state.ready_lists = 0;
}

void sim_release(uint32_t slot)
{
	release_root(&(__u64){ slot });
}

void sim_limit_blocks(uint32_t count)
{
	for (uint32_t number = count; number < HOLD_BLOCKS; number++)
		state.block_use[number] = BLOCK_TAKEN;
}

uint32_t sim_free_blocks(void)
{
	uint32_t count = 0;

	for (uint32_t number = 0; number < HOLD_BLOCKS; number++)
		count += state.block_use[number] == BLOCK_FREE;
	return count;
}

uint32_t sim_depth(uint32_t slot)
{
	return kernel.slots[slot].depth;
}

uint32_t sim_task_slot(void)
{
	return this_cpu()->slot;
}

uint64_t sim_merged_entries(void)
{
	return state.merged;
}
