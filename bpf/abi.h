/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* All that the BPF programs and the agent share. docs/design.md explains how the parts fit. */
#pragma once

#include "buckets.h"

#define MAX_CPUS 4096
#define MAX_COPIES 8
#define MAX_COMMS 8
#define MAX_FRAMES 96 /* per lane; deeper calls are counted, not recorded */
#define TASK_SLOTS 12288 /* tasks that can be inside traced calls at once */
#define TID_LIMIT (1U << 22)
#define COMM_SIZE 16
#define MAX_CHOSEN_CGROUPS 1024
#define NO_CGROUP 0
#define PLAIN_STACK_SIZE 16384 /* and its alignment */

/*
 * A lane is one stack of open calls and one batch of records, kept in a slot. Lane 0 belongs to the
 * running task and moves with it. The others belong to the CPU, and take what interrupts that task.
 */
#define LANES 4
#define NO_SLOT 0
#define NESTED_SLOT(cpu, lane) ((cpu) * (LANES - 1) + (lane))
#define FIRST_TASK_SLOT(cpus) NESTED_SLOT(cpus, 1)

/* The low half of a link's cookie is the tag. */
#define TAG_COPY_MASK 0x7 /* in the order in which the copies run */
#define TAG_DOUBTED 0x8 /* on a frame: its exit may have been missed, so no exit matches it */
#define TAG_ROOT 0x10 /* a graph may begin here */
#define TAG_HIDE 0x20 /* neither this call nor anything beneath it */
#define TAG_KPROBE 0x40
#define TAG_MEASURED 0x80 /* counts in the histogram */
#define TAG_FUNCTION_SHIFT 12
#define MAX_FUNCTIONS (1U << (32 - TAG_FUNCTION_SHIFT))

/* The high half says what to fetch beside the registers: a fetch_kind for each of the first six. */
#define FETCH_BITS 3
#define FETCH_ARGS 6
#define FETCH_SYSCALL (1U << (FETCH_BITS * FETCH_ARGS)) /* the arguments are in a pt_regs */
#define FETCH_STACK_ARGS (FETCH_SYSCALL << 1) /* some arguments are on the stack */

enum fetch_kind {
	FETCH_NOTHING,
	FETCH_STRING,
	FETCH_FILE,
	FETCH_PATH,
	FETCH_DENTRY,
	FETCH_FILENAME,
};

#define MAX_ARG_WORDS 12
#define MAX_STRINGS 4
#define STRING_SIZE 128
#define MAX_STACK_WORDS 62

enum record_kind {
	RECORD_ENTRY, /* aux: low half of the return address */
	RECORD_TAIL_ENTRY, /* likewise, but it may be a tail call from the parent */
	RECORD_EXIT,
	RECORD_ORPHAN, /* an exit that matches no frame */
	RECORD_TOO_DEEP,
	RECORD_UNWIND, /* aux: the depth that remains after frames that lost their exit */
	RECORD_TASK_END,
	RECORD_DROPPED, /* the ring was full from this time on; aux: the least depth since */
	RECORD_RESUME, /* aux: slot.calls; function: the depth; then that many tags */
	/* These belong to the entry or exit before them. */
	RECORD_ARGS, /* aux bytes follow */
	RECORD_STRING, /* function: the argument's index; aux bytes follow */
	RECORD_STACK, /* aux bytes of return addresses follow */
	RECORD_RETVAL, /* in value */
	RECORD_SLEPT, /* value: slot.slept */
};

#define RECORD_KIND_SHIFT 8
#define RECORD_KIND_MASK 0xf

/* The low byte of an entry's or exit's head is a digest of the preempt count. */
#define STATE_PREEMPT_DEPTH 0x0f
#define STATE_BH_OFF 0x10
#define STATE_SOFTIRQ 0x20
#define STATE_HARDIRQ 0x40
#define STATE_NMI 0x80

struct record {
	__u64 value; /* the time, in nanoseconds of CLOCK_MONOTONIC, unless its kind says otherwise
		      */
	__u32 aux;
	__u32 head; /* function as in a tag, kind, state */
};

#define RECORDS_FOR(bytes) (((bytes) + sizeof(struct record) - 1) / sizeof(struct record))
#define BATCH_RECORDS 106

/* What a ring carries, cut to `used` records. */
struct batch {
	__u32 seq; /* per slot; dropped batches use up a number too */
	__u32 used;
	__u16 slot;
	__u16 host; /* the slot of the task that these calls belong to or interrupt */
	__u16 cpu;
	__u16 lane;
	__u32 tid;
	__u32 pid;
	__u32 parent_pid;
	__u32 irq_stack; /* these calls are on an interrupt stack, whatever the preempt count says
			  */
	char comm[COMM_SIZE];
	__u64 cgroup; /* of the outermost calls' task as they began, if cgroups are asked for */
	struct record records[BATCH_RECORDS];
};

/*
 * The agent maps the slots and reads unfinished batches. A writer therefore raises `used` after the
 * records, and clears it before it raises `seq`.
 */
struct slot {
	union {
		struct {
			__u32 depth;
			__u32 calls; /* entries ever made here, so the agent can count what it never
					got */
		};
		__u64 depth_and_calls; /* to raise both at once */
	};
	__u32 low; /* the least depth since the last batch that reached a ring */
	__u32 hidden; /* the address of an open TAG_HIDE call, plus 1 */
	__u64 rootless; /* entries that were dropped because no root was open */
	__u64 slept; /* nanoseconds that this slot's tasks spent switched out */
	__u64 parked_at;
	__u64 parked_task;
	__u64 cgroup_verdict; /* the last one: what was asked, and in bit 0 the answer */
	/* While a program reads values: where on the stack it runs, and under what preempt count.
	 */
	__u32 fetch_addr;
	__u32 fetch_count;
	struct passed_copies {
		__u32 frame;
		__u32 copies; /* a bit for each */
	} passed; /* while its task is preempted: of the exit that may be under way */
	__u32 addr[MAX_FRAMES]; /* low half of each open call's place on the kernel stack */
	__u32 tag[MAX_FRAMES];
	struct batch batch;
};

/* While the collector keeps a histogram, this lies in each slot, after MAX_FRAMES records. */
struct tally {
	__u64 exits;
	__u64 count, total, least, most; /* of the measured calls */
};

#define METER_BUCKETS 26
#define METER_LAYOUT                                 \
	{                                            \
		.unit = 1000, .count = METER_BUCKETS \
	}
#define OVERFLOW_CGROUP (~0ULL)

struct meter_key {
	__u64 cgroup;
	__u64 function;
};

/* The calls of one function in one cgroup. */
struct meter {
	__u64 errors;
	__u64 total; /* nanoseconds */
	__u64 buckets[METER_BUCKETS];
};

/* What metering keeps beside each slot. */
struct meter_lane {
	__u64 start[MAX_FRAMES];
	__u32 settled; /* of slot.calls: metered, or counted as unmetered */
};

enum slot_use {
	SLOT_QUIET, /* holds no records and is on no CPU */
	SLOT_LIVE,
	SLOT_STALLED, /* its task was preempted in the middle of a record */
};

/* The last event that a program with copies has looked at. */
struct handled {
	__u32 place; /* low half of an address in its trampoline's frame */
	__u32 stamp;
};

struct cpu_state {
	__u64 stack; /* base of the running task's stack, if it is traced and has a slot */
	union {
		struct {
			__u8 busy[LANES]; /* a program is writing to the lane */
			__u8 open[LANES]; /* a nested lane has frames */
		};
		__u64 lanes_in_use;
	};
	__u32 slot;
	__u8 watched; /* traced || left_traced */
	__u8 traced;
	__u8 excluded; /* by the agent: no graph starts on this CPU */
	/* The outgoing task makes a few more calls after sched_switch has handed the CPU over. */
	__u8 left_traced;
	__u32 left_slot;
	__u32 left_depth;
	__u64 task;
	__u64 no_slot; /* calls lost for want of a slot */
	__u64 rescued; /* entries that the first copy missed and a later one recorded */
	struct handled handled; /* zeroes after a task switch */
} __attribute__((aligned(64)));

struct recording_switch {
	__u64 ready; /* nothing is recorded while this is 0 */
	__u64 started_at; /* if a command set `ready`: when, on the agent's clock */
};

struct collector_state {
	struct cpu_state cpus[MAX_CPUS]; /* first, which saves every program an addition */
	struct recording_switch recording;
	__u32 fresh_slot; /* the first that was never handed out */
	__u32 cgroup_epoch; /* the agent raises it when it changes the chosen cgroups */
	__u64 unmetered; /* calls that lost their exit or lay too deep */
	__u64 crowded; /* a traced task has run while preempted ones may have held every copy */
	__u64 merged; /* entries that were taken for repeats, and may have been new calls */
	__u8 slot_use[FIRST_TASK_SLOT(MAX_CPUS) + TASK_SLOTS];
};

/* The per-CPU addresses of the recursion guards of one function's exit programs. */
struct exit_guards {
	__u64 copy[MAX_COPIES];
};

/* Matches a task name whose bytes under `mask` equal `value`. */
struct comm_filter {
	__u64 value[2];
	__u64 mask[2];
};

static inline __attribute__((always_inline)) int comm_filter_matches(
	const volatile struct comm_filter *filter, const void *comm)
{
	const __u64 *words = comm;

	return (words[0] & filter->mask[0]) == filter->value[0] &&
	       (words[1] & filter->mask[1]) == filter->value[1];
}

enum stack_capture { STACKS_NONE, STACKS_OF_ROOTS, STACKS_OF_ALL };

#define TARGET_PROCESS(pid) ((pid) << 1)
#define TARGET_THREAD(tid) ((tid) << 1 | 1)

/* Constant once loaded, so the verifier removes the code of every option that is off. */
struct collector_config {
	struct bucket_layout buckets;
	__u64 pid_namespace;
	__u32 pid_level;
	__u32 agent_pid;
	__u32 stack_size;
	__u32 hardirq_mask;
	__u32 nmi_mask;
	__u32 text_end; /* low half of the end of the kernel image's code */
	__u32 slots;
	__u32 max_depth; /* 0 for no limit */
	__u32 copies;
	__u32 comm_count;
	__u8 direct_loads; /* the kernel has bpf_rdonly_cast */
	__u8 preemptible; /* a task can be switched out inside a program */
	__u8 targeted; /* only tasks in the targets map, and those that they start */
	__u8 inherit;
	__u8 plain; /* PLAIN_STACK_SIZE, and no option that the fast path does not know */
	__u8 hiding;
	__u8 no_irqs;
	__u8 exit_state;
	__u8 args;
	__u8 strings;
	__u8 retval;
	__u8 stacks; /* enum stack_capture */
	__u8 sleep_time;
	__u8 cgroups;
	__u8 cgroup_filter;
	__u8 metering; /* with `buckets` set too, nothing else is done */
	struct comm_filter comms[MAX_COMMS];
};

/*
 * Calls that the loader binds to kfuncs, because their prototypes differ between kernels and libbpf
 * accepts only one.
 */
#define CALL_SESSION_IS_RETURN 0x7fff0001
#define CALL_SESSION_COOKIE 0x7fff0002

/* Constants that the loader replaces in each program that it makes from a template. */
#define LOADED_TAG 0x7fff0003 /* the tag of its one function, or 0 to ask the cookie */
#define LOADED_STAMP 0x7fff0004 /* which program this is, or 0 if it has no copies */
#define STAMP(set, exit, copy) ((2 * (set) + (exit) + 1) * MAX_COPIES + (copy))

struct cgroup_news {
	__u64 id;
	__u64 removed;
	char path[1024]; /* as long as the tracepoint's */
};

#define PEEK_SIZE 16384

/* What the probe programs find out about the kernel before tracing starts. */
struct probe_results {
	__u64 now;
	__u64 pid_namespace;
	__u32 pid_level;
	__u32 agent_pid;
	__u32 stack_room; /* below the registers of user space: a little under a power of two */
	__u32 irq_bits; /* the union of preempt counts seen in timer interrupts */
	__u64 site; /* of one call, found as the collector finds it */
	__u64 unwound[8]; /* the kernel's own unwinding of that call */
	__u64 guard;
	__u8 peeked[PEEK_SIZE];
};
