/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sizes that every part agrees on. The BPF programs include this too. */
#pragma once

#define MAX_CPUS 4096
#define TID_LIMIT (1U << 22) /* PID_MAX_LIMIT */
#define COMM_SIZE 16
#define MAX_COPIES 8 /* of one fentry or fexit program */

/* A task's own calls are at level 0, and each interrupt is a level above what it interrupts. */
#define CONTEXT_LEVELS 4
