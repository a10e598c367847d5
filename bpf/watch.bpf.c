// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Tells the agent of each cgroup that is made or removed, so that even a brief one has a path. */
#include <arch.h>

#include "abi.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

__u64 missed;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4 << 20);
} news SEC(".maps");

/* The kernel holds a spinlock around these tracepoints, so the recursion guard never skips them. */
static __always_inline int tell(const __u64 *args, bool removed)
{
	const struct cgroup *cgroup = (void *)args[0];

	if (cgroup->root->hierarchy_id != 0) /* cgroup v1 */
		return 0;

	struct cgroup_news *item = bpf_ringbuf_reserve(&news, sizeof(*item), 0);

	if (!item) {
		__sync_fetch_and_add(&missed, 1);
		return 0;
	}
	item->id = cgroup->kn->id;
	item->removed = removed;
	bpf_probe_read_kernel_str(item->path, sizeof(item->path), (const void *)args[1]);
	bpf_ringbuf_submit(item, BPF_RB_NO_WAKEUP);
	return 0;
}

SEC("tp_btf/cgroup_mkdir")
int on_mkdir(const __u64 *args)
{
	return tell(args, false);
}

SEC("tp_btf/cgroup_rmdir")
int on_rmdir(const __u64 *args)
{
	return tell(args, true);
}
