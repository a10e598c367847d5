/*
 * Cuts a BPF program down to what its settings leave of it. The verifier would skip the same code,
 * but only after checking much of it, and it keeps the loads that tested those settings.
 */
#pragma once

#include <linux/bpf.h>

#include "base/common.h"

/* A frozen map, whose contents the program loads as constants. */
struct constant_map {
	int fd;
	const void *data;
	size_t size;
};

struct bpf_code {
	struct bpf_insn *instructions;
	size_t count;
	struct bpf_func_info *functions; /* in order */
	uint32_t function_count;
};

/* Changes `code` in place. It only ever shrinks. */
void optimise(struct bpf_code *code, const struct constant_map *constants);
