/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The part of vmlinux.h that differs on arm64. */
#pragma once

struct pt_regs {
	__u64 regs[31];
	__u64 sp;
};

struct thread_info {
	struct {
		__u32 count;
	} preempt;
};
