/* One CPU of a simulated kernel, which runs the real programs of bpf/collector.bpf.c. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi.h"

#define TASKS 3
#define BYSTANDER TASKS /* one more task, which calls no traced function */
#define FIRST_TID 100
#define SLOTS (FIRST_TASK_SLOT(1) + TASKS + 1)
#define TEXT_START UINT64_C(0xffffffff81000000)
#define TEXT_SIZE 0x1000000

struct sim_setup {
	uint32_t copies;
	bool fast_path;
	bool kprobes; /* a kprobe session in place of fentry and fexit programs */
	bool no_sessions; /* with `kprobes`: a link for entries, and one for returns */
	bool targeted; /* the bystander is not traced */
	bool holds; /* only the roots that fail are wanted */
	uint64_t (*read_clock)(void);
	bool (*send)(const struct batch *batch); /* false if the ring is full */
	void (*in_program)(void); /* may interrupt or preempt an entry or exit program */
};

/* Numbered as the context levels that they should get. */
enum sim_context { SIM_TASK, SIM_SOFTIRQ, SIM_HARDIRQ };

/* A call of a traced function, by the running task or an interrupt of it. */
struct sim_call {
	uint32_t function;
	enum sim_context context;
	uint64_t frame; /* its address on the stack */
	uint64_t site; /* its return address */
	bool fails;
	__u64 session_cookie;
	bool awaits_return; /* the kprobe session asked for it */
};

/* Forgets all of the last run. The bystander has the CPU. */
void sim_boot(const struct sim_setup *setup);

/* Where the outermost frame may lie. */
uint64_t sim_stack_top(uint32_t task, enum sim_context context);

void sim_switch_to(uint32_t task, bool preempted);

/* Says which copies, a bit each, have a task lying preempted in them. Call it in the bystander. */
void sim_block_copies(uint8_t entries, uint8_t exits);

/* Runs one copy of the call's entry or exit program. Returns false if the kernel skips it. */
bool sim_run(struct sim_call *call, bool exit, uint32_t copy);

/* Leaves the CPU's state as a program of some other function does. */
void sim_forget_last_run(void);

const struct batch *sim_batch(uint32_t slot);
/* Whether the agent may read that batch from its slot. */
bool sim_is_visible(uint32_t slot);
/* Gives `take` the batches of the lists that are ready, and frees their blocks. */
void sim_take_lists(void (*take)(const struct batch *batch));
/* As the agent does for a root that is still running. */
void sim_release(uint32_t slot);
/* Leaves only that many blocks free. */
void sim_limit_blocks(uint32_t count);
uint32_t sim_free_blocks(void);
uint32_t sim_depth(uint32_t slot);
uint32_t sim_task_slot(void);
uint64_t sim_merged_entries(void);
