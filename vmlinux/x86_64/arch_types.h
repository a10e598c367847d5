/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The part of vmlinux.h that differs on x86-64. */
#pragma once

struct pt_regs {
	unsigned long di, si, dx, cx, r8, r9, r10, ax, bp, sp;
};

struct thread_info {
	unsigned long flags;
};

/* Holds the preempt count in kernels that have no __preempt_count, such as 6.12. */
struct pcpu_hot {
	int preempt_count;
};
