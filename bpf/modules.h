/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Tells the agent of each module that is loaded, and gives it time to attach. */
#pragma once

#include "identity.h"

#define SIGSTOP 19
#define PF_KTHREAD 0x00200000

SEC("raw_tp/module_load")
int on_module_load(void *ctx)
{
	__sync_fetch_and_add(&state.module_loads, 1);
	return 0;
}

/* Stops the loader as it returns. An earlier signal could fail the module's init function. */
SEC("fexit/do_init_module")
int hold_loader(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 tid = local_tid(task);
	bool wanted = task->real_parent->flags & PF_KTHREAD ||
		      (config.held_loaders == HOLD_COMMAND_TOO && task_is_traced(task));

	if (!tid || !state.recording.ready || !wanted ||
	    __sync_val_compare_and_swap(&state.held_loader, 0, LOADER_BEING_STOPPED))
		return 0;
	/* Whoever sees the id may send SIGCONT, which must come second. */
	tid = bpf_send_signal_thread(SIGSTOP) ? 0 : tid;
	smp_wmb();
	state.held_loader = tid;
	return 0;
}
