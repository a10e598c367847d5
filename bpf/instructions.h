/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What plain C cannot say to the verifier and the loader. Each processor's arch.h includes this. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "model/fetch.h"

/* Since a35b9af4ec2c ("bpf: Add a kfunc for generic type cast"). */
extern void *bpf_rdonly_cast(const void *address, __u32 type) __ksym __weak;

/* A constant that the loader fills in. The verifier knows it, and removes what it rules out. */
#define loaded(placeholder)                                               \
	({                                                                \
		__u32 value;                                              \
		asm volatile("%0 = %1" : "=w"(value) : "i"(placeholder)); \
		value;                                                    \
	})

/* A pointer as a plain number. The verifier forgets its type, and the JIT emits nothing. */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address = (__u64)pointer;

	asm volatile("%0 = le64 %0" : "+r"(address));
	return address;
}

/* Lets a program load two words at any kernel address, without the cost of a helper call. */
static __always_inline const __u64 *direct_words(__u64 address)
{
	return bpf_rdonly_cast((void *)address, bpf_core_type_id_kernel(struct range));
}

/* `direct` says that the kernel has bpf_rdonly_cast. A bad address reads as 0. */
static __always_inline __u64 read_word(__u64 address, bool direct)
{
	__u64 word;

	if (direct)
		return *direct_words(address);
	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

/* pid->numbers[level], which the verifier refuses to index. */
static __always_inline const struct upid *upid_at(const struct pid *pid, __u64 level)
{
	return (void *)(address_of(pid) + bpf_core_field_offset(struct pid, numbers) +
			level * bpf_core_type_size(struct upid));
}
