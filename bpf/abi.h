/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The memory that the BPF programs and the agent share. docs/design.md has a drawing of it. */
#pragma once

#include "filter/rule.h"
#include "model/buckets.h"
#include "model/fetch.h"
#include "model/limits.h"
#include "model/machine.h"

#define MAX_FRAMES 96 /* in a slot; deeper calls are counted, not recorded */
#define TASK_SLOTS 12288 /* tasks that can be inside traced calls at once */
#define MAX_CHOSEN_CGROUPS 1024
#define NO_CGROUP 0
#define FAST_PATH_STACK_SIZE 16384 /* the THREAD_SIZE that the fast path is written for */

/*
 * A slot holds a stack of open calls and a batch of records. The running task has one for context
 * level 0, which moves with it. Each CPU has one for every higher level, and those come first.
 */
#define NO_SLOT 0
#define NESTED_SLOT(cpu, level) ((cpu) * (CONTEXT_LEVELS - 1) + (level))
#define FIRST_TASK_SLOT(cpus) NESTED_SLOT(cpus, 1)

/* The low half of a link's cookie is its tag: the function's number, ROLE_ROOT, ROLE_HIDDEN and: */
#define TAG_COPY_MASK 0x7 /* which copy of the program this is, in the order in which they run */
#define TAG_EXIT_UNSURE 0x8 /* on a frame whose exit may have been skipped; no exit matches it */
#define TAG_KPROBE 0x40
#define TAG_RUNS_SOFTIRQS 0x80 /* it is entered before the preempt count shows a softirq */
#define TAG_JUDGED 0x100 /* it has expressions, or its result decides whether a root is sent */
#define TAG_FUNCTION_SHIFT 14
#define MAX_FUNCTIONS (1U << (32 - TAG_FUNCTION_SHIFT))

/* The high half has a fetch_kind for each of the first arguments or, for a histogram, an id. */
#define FETCH_BITS 5
#define FETCH_SYSCALL (1U << (FETCH_BITS * FETCH_ARGS)) /* the arguments are in a pt_regs */
#define FETCH_STACK_ARGS (FETCH_SYSCALL << 1) /* some arguments are on the stack */

#define MAX_STRINGS 4
#define MAX_STACK_WORDS 62

/* The strings of one call share their room, so a path may be longer where there are fewer. */
#define STRING_ROOM (MAX_STRINGS * (1 + RECORDS_FOR(STRING_SIZE)))

/* `size` bytes of a structure, to be put at `to` in a payload of up to STRING_SIZE. */
struct recipe_piece {
	__u16 via; /* 1 plus the offset of a pointer to follow first, or 0 */
	__u16 plus; /* 1 plus the offset of 16 bits to add to that pointer, or 0 */
	__u16 offset;
	__u8 to;
	__u8 size; /* 0 after the last */
};

#define RECIPE_PIECES 8

struct recipes {
	struct recipe_piece of[FETCH_KINDS - FETCH_RECIPE][RECIPE_PIECES];
};

/*
 * From its top bit down, `head` has a function's number, a kind of six bits, and one byte. In an
 * entry or exit that byte has the STATE_ bits. In any other record it counts the records of payload
 * that follow, so that a reader can step over any kind.
 */
struct record {
	__u64 value; /* in an event, nanoseconds of CLOCK_MONOTONIC */
	__u32 aux;
	__u32 head;
};

#define RECORD_KIND_SHIFT 8
#define RECORD_KIND_MASK 0x3f
#define RECORD_IS_DETAIL 0x20
#define RECORDS_FOR(bytes) (((bytes) + sizeof(struct record) - 1) / sizeof(struct record))

#define SITE_FOLLOWS 0xffffffff

enum record_kind {
	RECORD_ENTRY, /* aux: the return address less _stext, or SITE_FOLLOWS */
	RECORD_TAIL_ENTRY, /* likewise, but it may be a tail call from the parent */
	RECORD_EXIT,
	RECORD_STRAY_EXIT, /* it matches no frame */
	RECORD_TOO_DEEP,
	RECORD_UNWIND, /* aux: the depth that remains after frames that lost their exit */
	RECORD_TASK_END,
	RECORD_DROPPED, /* the ring was full from this time on; aux: the least depth since */
	RECORD_RESUME, /* aux: slot.calls; function: the depth; payload: that many tags */
	/* For the next entry or exit. function: the term; aux: its size, 0 if unreadable
	 */
	RECORD_TERM,
};

/* These add to the entry or exit before them. With a payload, aux is its size in bytes. */
enum detail_kind {
	DETAIL_SITE = RECORD_IS_DETAIL, /* value: a return address outside the kernel image */
	DETAIL_ARGS,
	DETAIL_STRING, /* function: the argument's index */
	DETAIL_STACK,
	DETAIL_RETVAL, /* in value */
	DETAIL_SLEPT, /* value: slot.slept */
	/* As DETAIL_STRING. */
	DETAIL_PATH, /* its components from the last, each with a NUL; value: enum path_end */
	DETAIL_PIECES, /* value: the fetch_kind of the recipe */
};

enum path_end { PATH_CUT, PATH_AT_ROOT, PATH_UNMOUNTED };

#define PREEMPT_MASK 0xff

/* The preempt count, cut down to a byte. */
#define STATE_PREEMPT_DEPTH 0x0f
#define STATE_BH_OFF 0x10
#define STATE_SOFTIRQ 0x20
#define STATE_HARDIRQ 0x40
#define STATE_NMI 0x80

#define BATCH_RECORDS 107

/* What a ring carries, cut to `used` records. */
struct batch {
	__u32 seq; /* per slot; dropped batches use up a number too */
	__u32 used;
	__u16 slot;
	__u16 host; /* the slot of the task that these calls belong to or interrupt */
	__u16 cpu;
	__u16 level;
	__u32 tid;
	__u32 pid;
	__u32 parent_pid;
	__u32 irq_stack; /* these calls run on one, whatever the preempt count says */
	/* Where roots are held, a slot's batches arrive in order only for each holding slot. */
	__u32 stream; /* that slot, or 0 */
	__u32 calls_before; /* slot.calls before the first record, as other batches may be discarded
			     */
	char comm[COMM_SIZE];
	__u64 cgroup; /* of the task as its outermost call began, under `options.cgroups` */
	struct record records[BATCH_RECORDS];
};

/*
 * Until a root's verdict, its batches and those of its interrupts wait in a list of blocks. The
 * agent takes a list once its newest block is BLOCK_READY, and frees the blocks.
 */
#define HOLD_BLOCKS 16384
#define MOST_BLOCKS_OF_ROOT 512

enum block_use { BLOCK_FREE, BLOCK_TAKEN, BLOCK_READY };

struct block {
	__u64 previous; /* 1 plus its number, or 0 */
	struct batch batch;
};

/* slot.hold is one word, as interrupts and the agent change it too. Its top half counts roots. */
#define HOLD_NEWEST 0xffffULL /* 1 plus the number of a block, or 0 */
#define HOLD_ONE_BLOCK 0x10000ULL
#define HOLD_COUNT 0x3fff0000ULL
#define HOLD_ON 0x40000000ULL /* else batches go to the ring, and the agent gives the verdict */
#define HOLD_UNSEEN 0x80000000ULL /* the agent must not read the root's records from the slots */
#define HOLD_ONE_ROOT (1ULL << 32)

/*
 * The agent maps the slots and reads unfinished batches. A writer therefore raises `used` after the
 * records, and clears it before it raises `seq`.
 */
struct slot {
	union {
		struct {
			__u32 depth;
			__u32 calls; /* entries ever made, so that the agent can count lost ones */
		};
		__u64 depth_and_calls; /* to raise both at once */
	};
	__u32 low; /* the least depth since the last batch that reached a ring */
	__u32 hidden; /* the address of an open ROLE_HIDDEN call, plus 1 */
	__u64 rootless; /* entries that were dropped because no root was open */
	__u64 slept; /* nanoseconds that this slot's tasks spent switched out */
	__u64 parked_at;
	__u64 parked_task;
	__u64 cgroup_verdict; /* a cache: the cgroup and epoch, and in bit 0 whether it is traced */
	__u32 fetch_addr; /* while a program reads values: its place on the stack, */
	__u32 fetch_count; /* and its preempt count */
	struct passed_copies {
		__u32 frame;
		__u32 copies; /* a bit for each */
	} passed; /* while its task is preempted: the exit programs that it may have gone past */
	__u32 rejected; /* the address of an open root that --where has rejected, plus 1 */
	__u32 rejected_tag;
	__u32 muted; /* as in struct cpu_state */
	__u32 holder; /* the slot of the root that these calls lie beneath */
	__u64 hold;
	__u64 held_calls; /* in its blocks */
	__u64 root_began;
	__u64 root_passed; /* --where holds for it or, if each call is judged, for any in it */
	__u64 root_wanted; /* see `fails_root` */
	__u64 branch; /* the cookie of the latest probe on one beneath this root */
	struct batch batch;
	/* These come last, which shows the verifier that a payload cannot leave the slot. */
	__u32 addr[MAX_FRAMES]; /* low half of each open call's place on the kernel stack */
	__u32 tag[MAX_FRAMES];
};

/* Whether a slot's records may yet be discarded. Those behind the note of a dropped batch never
 * are. */
static inline int slot_is_held(const struct slot *slot, __u64 holders_word)
{
	return (holders_word & HOLD_UNSEEN) && (slot->batch.records[0].head >> RECORD_KIND_SHIFT &
						RECORD_KIND_MASK) != RECORD_DROPPED;
}

/* A value of --by. That of a string is a hash, and the `group_texts` map has the string. */
enum group_form { BY_NOTHING, BY_NUMBER, BY_TEXT, BY_UNREADABLE, BY_OVERFLOW, BY_CGROUP };

struct group_key {
	__u64 value;
	__u64 form;
};

#define MAX_GROUP_TEXTS 8192
#define MAX_GROUP_BUCKETS 65536

struct group_bucket_key {
	struct group_key group;
	__u64 bucket;
};

struct duration_totals {
	__u64 count, total, least, most;
};

/* What an open call's entry leaves for its exit. A slot has `config.judged_depth` of these. */
#define JUDGED_DEPTH 16

struct judged_call {
	__u64 start; /* on task_clock() */
	__u64 saved[MAX_SAVED];
	__u64 missing; /* a bit for each of those */
	struct group_key group;
};

/* By a function's number. */
struct function_facts {
	__u64 result_mask; /* the bits of the register that hold its result; 0 if it cannot fail */
	__u32 programs; /* the place of its struct call_programs */
	__u32 fetch; /* FETCH_SYSCALL and FETCH_STACK_ARGS */
	__s32 samples; /* how many more of its roots to send although they fail the test */
	__u32 fails_root; /* its error has the root sent, whatever that returns */
};

#define MAX_OPS 65536
#define MAX_PROGRAM_SETS 2048

/*
 * A histogram needs no records, so it uses the batch for itself. Record N has the start time of
 * frame N in `value` and its id in `aux`, and this follows the last frame's.
 */
struct slot_totals {
	__u64 exits;
	struct duration_totals measured;
};

#define OVERFLOW_CGROUP (~0ULL)

struct stats_key {
	__u64 cgroup;
	__u64 function;
	struct group_key group;
};

/* Under `options.call_stats`, each slot has one of these beside it. */
struct start_times {
	__u64 start[MAX_FRAMES];
	__u32 accounted; /* how many of slot.calls are in a struct call_stats or in `untimed` */
};

enum slot_use {
	SLOT_QUIET, /* holds no records and is on no CPU */
	SLOT_LIVE,
	SLOT_STALLED, /* its task was preempted in the middle of a record */
};

/* The last run of a program that has copies. */
struct last_run {
	__u32 place; /* low half of an address in its trampoline's frame */
	__u32 program_id;
};

enum watch {
	WATCH_NONE, /* neither the running task is traced nor the one before */
	WATCH_ALL,
	WATCH_MUTED, /* the task is inside a rejected root */
};

struct cpu_state {
	__u64 stack; /* base of the running task's stack, if it is traced and has a slot */
	union {
		struct {
			__u8 busy[CONTEXT_LEVELS]; /* a program is writing to that level's slot */
			__u8 open[CONTEXT_LEVELS]; /* the slot of that nested level has frames */
		};
		__u64 levels_in_use;
	};
	__u32 slot;
	__u8 watched; /* enum watch */
	__u8 traced;
	__u8 excluded; /* by -C: no graph begins on this CPU */
	/* The previous task makes a few more calls after the sched_switch tracepoint. */
	__u8 prev_traced;
	__u32 prev_slot;
	__u32 prev_depth;
	__u64 task;
	__u64 no_slot; /* calls lost for want of a slot */
	__u64 rescued; /* entries that the first copy missed and a later one recorded */
	struct last_run last_run; /* zeroes after a task switch */
	__u64 muted; /* with WATCH_MUTED: how many bytes of `stack` lie beneath that root */
	__u64 rejected; /* calls that failed their test, and of which the agent learns no more */
	__u64 discarded; /* the calls of those that were held */
	__u64 failed_reads; /* in conditions */
	__u32 next_block; /* where the search for a free one begins */
} __attribute__((aligned(64)));

/* The kprobe program is loaded once for each, so that the kernel counts their misses apart. */
enum session_role { SESSION_ROOTS, SESSION_OTHERS, SESSION_ROLES };

/* What skips.h keeps for each CPU. */
struct skips {
	__u64 counter[SESSION_ROLES]; /* the address of each program's count of misses */
	__u64 seen[SESSION_ROLES];
	__u64 wanted; /* skipped calls that the trace may have held */
	__u64 interrupts; /* whose calls were skipped, where the kernel does not count those */
	__u32 overruns; /* of the running task's shadow stack, as last seen */
	__u32 was_recording;
} __attribute__((aligned(64)));

struct recording_switch {
	__u64 ready; /* nothing is recorded while this is 0 */
	__u64 started_at; /* if a command set `ready`: when, on the agent's clock */
};

#define LOADER_BEING_STOPPED (~0ULL)

struct collector_state {
	struct cpu_state cpus[MAX_CPUS]; /* first, which saves every program an addition */
	struct recording_switch recording;
	__u64 miss_counters[SESSION_ROLES]; /* per-CPU addresses, or 0 */
	__u64 ftrace_was_off; /* at some task switch */
	__u64 module_loads;
	__u64 held_loader; /* a task that was stopped as it loaded a module, in the agent's pid
			      namespace */
	__u32 fresh_slot; /* the first that was never handed out */
	__u32 cgroup_epoch; /* the agent raises it when it changes the chosen cgroups */
	__u64 untimed; /* calls that call_stats lacks: they lost their exit or lay too deep */
	__u64 crowded; /* a traced task has run while preempted ones may have held every copy */
	__u64 merged; /* entries that were taken for repeats, and may have been new calls */
	__u64 triggers; /* calls of the functions of --snapshot-on */
	__u64 triggered_at; /* the first since the agent cleared this */
	__u64 ready_lists; /* how many blocks have ever become BLOCK_READY */
	__u32 block_use[HOLD_BLOCKS];
	__u8 slot_use[FIRST_TASK_SLOT(MAX_CPUS) + TASK_SLOTS];
	struct skips skips[MAX_CPUS];
	__u64 per_cpu_offset[MAX_CPUS];
};

/* The per-CPU addresses of prog->active in one function's exit programs. */
struct exit_guards {
	__u64 copy[MAX_COPIES];
};

enum stack_capture { STACKS_NONE, STACKS_OF_ROOTS, STACKS_OF_ALL };

/* Which tasks stop after loading a module: the kernel's own modprobe, or the command's as well. */
enum held_loaders { HOLD_NONE, HOLD_HELPERS, HOLD_COMMAND_TOO };

#define TARGET_PROCESS(pid) ((pid) << 1)
#define TARGET_THREAD(tid) ((tid) << 1 | 1)

/* These two are constant once loaded, so the verifier removes the code that they rule out. */
struct collector_config {
	__u64 pid_namespace;
	__u64 ftrace_enabled; /* the address of that sysctl, or 0 */
	__u64 preempt_count, runqueues, bpf_prog_active; /* per-CPU addresses, or 0 */
	__u64 return_hook; /* if kprobes have no sessions: where a hooked function returns to */
	__u64 graph_hook; /* likewise for function_graph, which may hook it after us */
	__u64 text_start; /* _stext */
	__u32 text_size; /* up to _etext */
	__u32 pid_level;
	__u32 agent_pid;
	__u32 stack_size;
	__u32 hardirq_mask;
	__u32 nmi_mask;
	__u32 slots;
	__u32 copies;
	struct verdict_config {
		__u64 slower_than;
		__u64 hash_seed;
		__u32 error; /* that a root must return; above MAX_ERRNO for any */
		__u32 judged_depth;
		__u8 any; /* some function has TAG_JUDGED */
		__u8 evaluates; /* there are expressions */
		__u8 each_call; /* --where is about every call, and not just the roots */
		__u8 at_entry, at_exit; /* it has such a part */
		__u8 holds; /* roots are held until they return */
		__u8 groups; /* calls are counted by the value of --by */
	} verdicts;
	__u8 direct_loads; /* the kernel has bpf_rdonly_cast */
	__u8 preemptible; /* a task can be switched out inside a program */
	__u8 kprobes; /* some functions have them */
	__u8 skips_by_graph; /* all do, and some are not roots */
	__u8 shadow_stacks; /* their returns use function_graph's */
	__u8 targeted; /* only tasks in the targets map, and those that they start */
	__u8 inherit;
	__u8 held_loaders;
	__u8 fast_path; /* `options` is all zeroes, and stacks have FAST_PATH_STACK_SIZE */
};

/* Whatever changes the handling of a single call belongs here, as that rules out the fast path. */
struct call_options {
	struct bucket_layout buckets;
	struct call_filter filter;
	__u8 hiding; /* some function has ROLE_HIDDEN */
	__u8 excludes_cpus;
	__u8 cgroups;
	__u8 cgroup_filter;
	__u8 no_records; /* calls are only counted */
	__u8 call_stats;
	__u8 buckets_by_cgroup;
	__u8 exit_state;
	__u8 args;
	__u8 strings;
	__u8 retval;
	__u8 stacks; /* enum stack_capture */
	__u8 sleep_time;
};

/*
 * Calls that the loader binds to kfuncs, because their prototypes differ between kernels and libbpf
 * accepts only one.
 */
#define CALL_SESSION_IS_RETURN 0x7fff0001
#define CALL_SESSION_COOKIE 0x7fff0002

/* Constants that the loader replaces in each program that it makes from a template. */
#define LOADED_TAG 0x7fff0003 /* the tag of its one function, or 0 to ask the cookie */
#define LOADED_PROGRAM_ID 0x7fff0004 /* 0 if the program has no copies */
#define LOADED_PREEMPT_SHARE 0x7fff0005 /* what its kind of link adds to the preempt count */
#define LOADED_EXIT_SHARE 0x7fff0006 /* the same at an exit, where one program sees both */
#define LOADED_COUNT_BY_ADDRESS 0x7fff0007 /* kallsyms lacks the variable that holds that count */
#define PROGRAM_ID(set, exit, copy) ((2 * (set) + (exit) + 1) * MAX_COPIES + (copy))

/* For the programs. Where a map has one entry, the agent sets its size before it loads them. */
#define MAP(name, kind, key_type, value_type, entries) \
	struct {                                       \
		__uint(type, BPF_MAP_TYPE_##kind);     \
		__uint(max_entries, entries);          \
		__type(key, key_type);                 \
		__type(value, value_type);             \
	} name SEC(".maps")

/* From watch.bpf.c. */
struct cgroup_news {
	__u64 id;
	__u64 removed;
	char path[1024]; /* as long as the tracepoint's */
};

/* For follow.bpf.c. Padded with zeroes. The agent lists no path that fills it, as if cut. */
struct followed_path {
	char text[384];
};

#define PEEK_SIZE 16384

/* What a program saw of a trial call, at its entry or at its exit. */
struct trial_sample {
	__u32 runs;
	__u32 preempt_count;
	__u32 call; /* what the collector matches an exit by */
	__u32 on_task_stack;
	__u64 cookie;
	__u64 value; /* the system call's first argument, or its result */
};

struct trial_results {
	struct trial_sample entry, exit;
	__u64 site; /* found as the collector finds it */
	__u64 unwound[8]; /* the kernel's own unwinding of the call */
};

/* What probe.bpf.c finds out about the kernel before tracing starts. */
struct probe_results {
	__u64 now;
	__u64 pid_namespace;
	__u32 pid_level;
	__u32 agent_pid;
	__u32 stack_room; /* below the registers of user space: a little under a power of two */
	__u32 irq_bits; /* the union of preempt counts seen in timer interrupts */
	__u64 preempt_count; /* the agent sets it, as in struct collector_config */
	struct trial_results trial;
	__u64 sysctl; /* the address of a sysctl's variable */
	__u64 guard; /* the per-CPU addresses of a program's prog->active, */
	__u64 misses; /* and of its count of skipped runs */
	__u8 peeked[PEEK_SIZE];
};
