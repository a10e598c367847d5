/* Scans the cgroup hierarchy once, and then follows cgroup_mkdir and cgroup_rmdir. */
#include "collect/cgroups.h"

#include <bpf/bpf.h>
#include <fts.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "abi.h"
#include "base/clock.h"
#include "base/log.h"
#include "follow.skel.h"
#include "kernel/libbpf_compat.h"
#include "watch.skel.h"

#define ROOT_CGROUP 1
#define OUTDATED_ID (UINT64_C(1) << 63)

static void publish(struct cgroups *self, const struct cgroup *cgroup)
{
	const struct strings *containers = &self->chosen.containers;
	const uint8_t present = 1;

	if (!self->epoch || !(strings_have(&self->chosen.paths, cgroup->path) ||
			      (cgroup->top && strings_have(containers, cgroup->label))))
		return;
	if (cgroup->removed_at)
		bpf_map_delete_elem(self->chosen_map, &cgroup->id);
	else if (bpf_map_update_elem(self->chosen_map, &cgroup->id, &present, BPF_ANY))
		notice("cannot follow '%s': %d cgroups are chosen already", cgroup->path,
		       MAX_CHOSEN_CGROUPS);
	__atomic_add_fetch(self->epoch, 1, __ATOMIC_SEQ_CST);
}

static struct cgroup *add(struct cgroups *self, uint64_t id, const char *path)
{
	struct cgroup *cgroup = map_get(&self->by_id, id);

	if (!cgroup) {
		cgroup = cgroup_create(&self->runtimes, id, path);
		map_put(&self->by_id, id, cgroup);
		publish(self, cgroup);
	}
	return cgroup;
}

static int take_news(void *context, void *data, size_t size)
{
	const struct cgroup_news *news = data;
	struct cgroups *self = context;
	struct cgroup *cgroup = add(self, news->id, news->path);

	if (news->removed) {
		cgroup->removed_at = clock_now();
		self->removals++;
		publish(self, cgroup);
	}
	return 0;
}

/* A cgroup's id is the inode number of its directory. Whatever is not found has been removed. */
static void scan(struct cgroups *self)
{
	char *roots[] = { (char *)self->mount, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	uint64_t now = clock_now();
	struct stat status;

	map_each(entry, &self->by_id) {
		struct cgroup *cgroup = entry->value;

		cgroup->removed_at = cgroup->removed_at ?: now;
	}
	for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
		const char *path = entry->fts_path + strlen(self->mount);

		if (entry->fts_info == FTS_D && stat(entry->fts_path, &status) == 0)
			add(self, status.st_ino, *path ? path : "/")->removed_at = 0;
	}
	if (walk)
		fts_close(walk);
	map_each(entry, &self->by_id)
		publish(self, entry->value);
}

/* Events still point to the old name, so that stays, under a made-up id and as if removed. */
static void name_again(struct cgroups *self, struct cgroup *old)
{
	struct cgroup *fresh = cgroup_create(&self->runtimes, old->id, old->path);

	if (strcmp(fresh->label, old->label) == 0) {
		cgroup_destroy(fresh);
		return;
	}
	fresh->removed_at = old->removed_at;
	map_put(&self->by_id, fresh->id, fresh);
	publish(self, fresh);
	old->id = OUTDATED_ID | (uintptr_t)old;
	old->removed_at = clock_now();
	map_put(&self->by_id, old->id, old);
}

static void name_started_containers(struct cgroups *self)
{
	for (char *top; (top = runtimes_next_started(&self->runtimes)); free(top)) {
		autofree ARRAY(struct cgroup *) within = {};

		map_each(entry, &self->by_id) {
			struct cgroup *cgroup = entry->value;

			if (!(cgroup->id & OUTDATED_ID) && cgroup_path_is_within(cgroup->path, top))
				*array_add(&within) = cgroup;
		}
		array_each(cgroup, &within)
			name_again(self, *cgroup);
	}
}

void cgroups_poll(struct cgroups *self)
{
	if (!self->news)
		return;
	runtimes_forget(&self->runtimes);
	ring_buffer__consume(self->news);
	name_started_containers(self);
	if (self->missed != self->watch->bss->missed) {
		self->missed = self->watch->bss->missed;
		scan(self);
	}
}

struct cgroup *cgroups_find(struct cgroups *self, uint64_t id)
{
	if (id == NO_CGROUP)
		return NULL;
	if (!map_get(&self->by_id, id))
		cgroups_poll(self);
	if (!map_get(&self->by_id, id)) {
		autofree char *name = must_format("cgroup-%" PRIu64, id);

		add(self, id, name)->removed_at = clock_now();
	}
	return map_get(&self->by_id, id);
}

void cgroups_forget(struct cgroups *self, uint64_t time)
{
	autofree ARRAY(struct cgroup *) gone = {};

	map_each(entry, &self->by_id) {
		struct cgroup *cgroup = entry->value;

		if (cgroup->removed_at && cgroup->removed_at < time && !cgroup->holds)
			*array_add(&gone) = cgroup;
	}
	array_each(cgroup, &gone) {
		map_remove(&self->by_id, (*cgroup)->id);
		cgroup_destroy(*cgroup);
	}
}

static int find_mount(struct cgroups *self)
{
	static const char *const mounts[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/unified" };
	struct statfs system;
	struct stat status;

	for (size_t i = 0; i < ARRAY_SIZE(mounts) && !self->mount; i++) {
		if (statfs(mounts[i], &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC)
			self->mount = mounts[i];
	}
	if (!self->mount)
		return fail(
			ENOTSUP,
			"containers are told apart by cgroup v2, and /sys/fs/cgroup has only "
			"cgroup v1 or nothing; boot with systemd.unified_cgroup_hierarchy=1, or "
			"in a container mount the host's /sys/fs/cgroup");
	if (stat(self->mount, &status) == 0 && status.st_ino != ROOT_CGROUP)
		return fail(ENOTSUP,
			    "%s shows only this container's own cgroups; mount the host's there",
			    self->mount);
	return 0;
}

static int choose_path(struct cgroups *self, const char *given)
{
	autofree char *path = cgroup_normal_path(given);

	map_each(entry, &self->by_id) {
		if (strcmp(((struct cgroup *)entry->value)->path, path) == 0) {
			strings_add(&self->chosen.paths, path);
			return 0;
		}
	}
	return fail(ENOENT, "there is no cgroup '%s' under %s; /proc/PID/cgroup names a task's",
		    path, self->mount);
}

/* With MATCH_NONE, lists every container. Returns one of those listed. */
static const struct cgroup *list_matches(const struct cgroups *self, const char *name,
					 enum cgroup_match match, struct strings *candidates)
{
	const struct cgroup *found = NULL;

	map_each(entry, &self->by_id) {
		const struct cgroup *cgroup = entry->value;

		if (cgroup->top && cgroup_match(cgroup, name) == match)
			cgroup_add_candidate(candidates, found = cgroup);
	}
	return found;
}

static int choose_container(struct cgroups *self, const char *name)
{
	cleanup(strings_deinit) struct strings candidates = {};
	const struct cgroup *found = list_matches(self, name, MATCH_NAME, &candidates) ?:
					     list_matches(self, name, MATCH_ID_PREFIX, &candidates);

	if (candidates.count == 1) {
		/* Two containers may share a label, and then only an id tells them apart. */
		if (cgroup_match(found, name) == MATCH_NAME)
			strings_add(&self->chosen.containers, found->label);
		strings_add(&self->chosen.paths, found->path);
		return 0;
	}
	if (!found)
		list_matches(self, name, MATCH_NONE, &candidates);

	autofree char *list = cgroup_join_candidates(&candidates);

	return found ? fail(EINVAL, "'%s' could be any of these containers: %s", name, list) :
		       fail(ENOENT, "there is no container '%s'; these are running: %s", name,
			    list);
}

int cgroups_init(struct cgroups *self, const struct cgroup_filters *filters)
{
	*self = (struct cgroups){ .runtimes.root = "" };

	int error = find_mount(self);

	if (error)
		return error;
	/* Before the scan, so that no cgroup falls between the two. */
	self->watch = watch_bpf__open();
	if (self->watch && compat_load_skeleton(self->watch->skeleton) == 0 &&
	    watch_bpf__attach(self->watch) == 0)
		self->news = ring_buffer__new(bpf_map__fd(self->watch->maps.news), take_news, self,
					      NULL);
	if (!self->news)
		return fail_errno(errno, "cannot attach to the cgroup tracepoints (-v says why)");
	scan(self);
	array_each(path, &filters->paths)
		error = error ?: choose_path(self, *path);
	array_each(name, &filters->containers)
		error = error ?: choose_container(self, *name);
	return error;
}

/* A service that restarts makes its first calls before we could hear of its new cgroup. */
static int follow_paths(struct cgroups *self, int map)
{
	follow_bpf__destroy(self->follow);
	self->follow = follow_bpf__open();
	if (!self->follow)
		return -errno;

	int error = bpf_map__reuse_fd(self->follow->maps.chosen, map) ?:
			    compat_load_skeleton(self->follow->skeleton);

	array_each(path, &self->chosen.paths) {
		struct followed_path key = {};
		const uint8_t present = 1;

		if (error || strlen(*path) >= sizeof(key.text) - 1)
			continue;
		strcpy(key.text, *path);
		error = bpf_map_update_elem(bpf_map__fd(self->follow->maps.paths), &key, &present,
					    BPF_ANY);
	}
	return error ?: follow_bpf__attach(self->follow);
}

void cgroups_publish(struct cgroups *self, int map, uint32_t *epoch)
{
	int error = self->chosen.paths.count ? follow_paths(self, map) : 0;

	if (error)
		notice_errno(error,
			     "a container that starts again may lose its first calls: cannot "
			     "attach to cgroup_mkdir (-v says why)");
	self->chosen_map = map;
	self->epoch = epoch;
	map_each(entry, &self->by_id)
		publish(self, entry->value);
}

void cgroups_deinit(struct cgroups *self)
{
	ring_buffer__free(self->news);
	watch_bpf__destroy(self->watch);
	follow_bpf__destroy(self->follow);
	map_deinit(&self->by_id, cgroup_destroy);
	runtimes_deinit(&self->runtimes);
	strings_deinit(&self->chosen.paths);
	strings_deinit(&self->chosen.containers);
}
