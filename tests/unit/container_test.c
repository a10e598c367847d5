/* Each runtime's cgroup paths and state files, laid out as its source has them. */
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "container/runtimes.h"
#include "unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD_SLICE "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod12_34.slice"
#define KUBELET_LABELS                                                                    \
	"{\"io.kubernetes.container.name\":\"app\",\"io.kubernetes.pod.name\":\"web-0\"," \
	"\"io.kubernetes.pod.namespace\":\"shop\"}"

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static void write_file(const char *root, const char *file, const char *contents)
{
	autofree char *path = must_format("%s%s", root, file);

	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}

	FILE *out = fopen(path, "we");

	assert_non_null(out);
	fputs(contents, out);
	fclose(out);
}

/* Names `path`, and a child of it, on a host that has just this one file. */
static void expect(const char *path, const char *file, const char *contents, const char *runtime,
		   const char *label)
{
	char root[] = "/tmp/bpfgraph-XXXXXX";
	struct runtimes runtimes = { mkdtemp(root) };
	autofree char *beneath = must_format("%s/child", path);

	if (file)
		write_file(root, file, contents);

	struct cgroup *top = cgroup_create(&runtimes, 2, path);
	struct cgroup *child = cgroup_create(&runtimes, 3, beneath);

	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	assert_string_equal(top->runtime, runtime);
	assert_string_equal(top->label, label);
	assert_int_equal(top->top, *runtime != '\0');
	assert_string_equal(child->label, *runtime ? label : beneath);
	assert_false(child->top);
	cgroup_destroy(top);
	cgroup_destroy(child);
	runtimes_deinit(&runtimes);
}

TEST(docker_containers_are_named_under_both_cgroup_drivers)
{
	const char *file = "/var/lib/docker/containers/" ID "/config.v2.json";

	expect("/system.slice/docker-" ID ".scope", file, "{\"Name\":\"/web\"}", "docker", "web");
	expect("/docker/" ID, file, "{\"Name\":\"/web\",\"Config\":{\"Labels\":null}}", "docker",
	       "web");
	expect(POD_SLICE "/docker-" ID ".scope", file,
	       "{\"Name\":\"/k8s_app\",\"Config\":{\"Labels\":" KUBELET_LABELS "}}", "docker",
	       "shop/web-0/app");
}

TEST(containerd_containers_are_named_by_their_bundles)
{
	const char *file =
		"/run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json";
	const char *spec = "{\"annotations\":{\"io.kubernetes.cri.container-name\":\"app\","
			   "\"io.kubernetes.cri.sandbox-name\":\"web-0\","
			   "\"io.kubernetes.cri.sandbox-namespace\":\"shop\"}}";

	expect(POD_SLICE "/cri-containerd-" ID ".scope", file, spec, "containerd",
	       "shop/web-0/app");
	expect("/kubepods/burstable/pod12-34/" ID, file, spec, "containerd", "shop/web-0/app");
}

TEST(crio_containers_are_named_but_not_their_monitors)
{
	const char *file = "/run/containers/storage/overlay-containers/" ID "/userdata/config.json";
	const char *spec = "{\"annotations\":" KUBELET_LABELS "}";

	expect(POD_SLICE "/crio-" ID ".scope", file, spec, "cri-o", "shop/web-0/app");
	expect("/kubepods/pod12-34/crio-" ID, file, spec, "cri-o", "shop/web-0/app");
	expect(POD_SLICE "/crio-conmon-" ID ".scope", file, spec, "systemd",
	       "crio-conmon-" ID ".scope");
}

TEST(podman_containers_are_named_by_either_list)
{
	const char *list =
		"[{\"id\":\"ff\",\"names\":[\"db\"]},{\"id\":\"" ID "\",\"names\":[\"web\"]}]";

	expect("/machine.slice/libpod-" ID ".scope",
	       "/var/lib/containers/storage/overlay-containers/containers.json", list, "podman",
	       "web");
	expect("/libpod_parent/libpod-" ID,
	       "/var/lib/containers/storage/overlay-containers/volatile-containers.json", list,
	       "podman", "web");
}

TEST(runc_containers_are_named_before_and_after_their_state_is_written)
{
	const char *written = "{\"cgroup_paths\":{\"\":\"/sys/fs/cgroup/a/b\"}}";

	expect("/a/b", "/run/runc/web/state.json", written, "runc", "web");
	expect("/web", "/run/runc/web/state.json", written, "", "/web");
	expect("/web", "/run/runc/web/exec.fifo", "", "runc", "web");
	expect("/system.slice/runc-web.scope", "/run/runc/web/exec.fifo", "", "runc", "web");
}

TEST(without_usable_state_a_container_has_its_short_id)
{
	static const char *const broken[] = { "", "{", "[1]", "{\"Name\":7,\"Config\":[]}" };

	for (size_t i = 0; i < ARRAY_SIZE(broken); i++)
		expect("/system.slice/docker-" ID ".scope",
		       "/var/lib/docker/containers/" ID "/config.v2.json", broken[i], "docker",
		       "0123456789ab");
	expect("/kubepods/pod12-34/" ID, NULL, NULL, "unknown", "0123456789ab");
}

TEST(the_innermost_unit_names_what_is_in_no_container)
{
	expect("/system.slice/ssh.service", NULL, NULL, "systemd", "ssh.service");
	expect("/user.slice/user@1000.service/app.slice/a.scope", NULL, NULL, "systemd", "a.scope");
	expect("/system.slice", NULL, NULL, "", "/system.slice");
}
