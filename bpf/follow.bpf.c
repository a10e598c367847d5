// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Chooses a cgroup that is made again under a chosen path, before any task can enter it. */
#include <arch.h>

#include "abi.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

MAP(paths, HASH, struct followed_path, __u8, MAX_CHOSEN_CGROUPS);

/* The agent replaces this map with the collector's `chosen_cgroups`. */
MAP(chosen, HASH, __u64, __u8, 1);

/* No slot can have cached a verdict on a new id, so `cgroup_epoch` need not rise. */
SEC("tp_btf/cgroup_mkdir")
int choose_again(const __u64 *args)
{
	const struct cgroup *cgroup = (void *)args[0];
	struct followed_path path = {};
	__u64 id = cgroup->kn->id;

	if (cgroup->root->hierarchy_id != 0) /* cgroup v1 */
		return 0;
	bpf_probe_read_kernel_str(path.text, sizeof(path.text), (const void *)args[1]);

	const __u8 *present = bpf_map_lookup_elem(&paths, &path);

	if (present)
		bpf_map_update_elem(&chosen, &id, present, BPF_ANY);
	return 0;
}
