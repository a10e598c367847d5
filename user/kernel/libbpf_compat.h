/* All that libbpf 1.1.2 and the kernel headers of its time lack, or get wrong. None of it logs. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/common.h"

#define PROGRAM_LICENSE "Dual BSD/GPL"

#define KERNEL_ENOTSUPP 524 /* no errno of user space, though bpf() returns it */

#define ATTACH_KPROBE_SESSION 56
#define ATTACH_FENTRY_MULTI 59
#define ATTACH_FEXIT_MULTI 60

/* These return a descriptor or a negative errno. */
int compat_load_empty_program(enum bpf_prog_type type, int attach_type);
int compat_link_fentry_multi(int program, int attach_type, const uint32_t *btf_ids,
			     const uint64_t *cookies, uint32_t count);
int compat_link_kprobes(int program, int attach_type, bool returns, const uint64_t *addresses,
			const uint64_t *cookies, uint32_t count);

/* How often a kprobe link has let a call pass without running its program. */
int compat_link_misses(int link, uint64_t *misses);

/* Loads an object that names symbols which may be absent, without needing CAP_SYS_ADMIN. */
int compat_load_skeleton(struct bpf_object_skeleton *skeleton);

/* Has `prepare` called for each program in a section under `prefix`, just before it is loaded. */
int compat_handle_sections(const char *prefix, libbpf_prog_prepare_load_fn_t prepare);

/* For `prepare` to return, so that libbpf relocates the program and loads an empty one instead. */
int compat_skip_load(struct bpf_program *program, struct bpf_prog_load_opts *options);
