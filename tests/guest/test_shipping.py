"""What is shipped traces in a guest, away from the checkout."""

import json
import re
import shlex
import shutil
import subprocess

import pytest

from containers import bundle, inside, start
from graphtext import Graph
from guest import TOOLS
from helpers import READ, READ_SHAPE, run

pytestmark = [pytest.mark.slow, pytest.mark.kernels("6.12")]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Of what is committed."""
    folder = tmp_path_factory.mktemp("clone")
    subprocess.run(["git", "clone", "-q", f"file://{TOOLS.parent}", folder], check=True)
    return folder


def make(clone, *arguments):
    subprocess.run(["make", "-C", clone, *arguments], check=True)


def assert_traces(guest, program, hidden="/build"):
    script = (
        f"mount -t tmpfs none {hidden}; exec {program} --no-inline {READ} -- ./workload reads 3"
    )
    result = run(guest, f"cp /build/tests/workload .; unshare -m sh -c '{script}'")
    assert [call.shape() for call in Graph(result.out).nodes("vfs_read")] == [READ_SHAPE] * 3


def test_make_install(guest, clone):
    make(clone, "install", f"DESTDIR={guest.share}/staged", "PREFIX=/opt/tracer")
    assert (guest.share / "staged/opt/tracer/share/man/man1/bpfgraph-monitor.1").exists()
    assert_traces(guest, "staged/opt/tracer/bin/bpfgraph")


def test_the_package(guest, clone):
    make(clone, "deb")
    (package,) = clone.glob("build/*_amd64.deb")
    depends = subprocess.check_output(["dpkg-deb", "-f", package, "Depends"], text=True)
    assert "libbpf1" in depends and "libmicrohttpd12" in depends
    shutil.copy(package, guest.share / "bpfgraph.deb")
    shutil.copy("/var/lib/dpkg/status", guest.share / "status")
    run(
        guest,
        """set -e; mkdir -p /tmp/root/var/lib/dpkg; cp status /tmp/root/var/lib/dpkg
        dpkg --root=/tmp/root --log=/dev/null --install bpfgraph.deb""",
    )
    assert_traces(guest, "/tmp/root/usr/bin/bpfgraph")
    verify = """mount --bind /tmp/root/usr/bin /tmp/real
        sed s,/usr/bin,/tmp/real, /tmp/root/lib/systemd/system/*.service >/tmp/unit.service
        systemd-analyze verify --man=no /tmp/unit.service"""
    assert run(guest, f"mkdir -p /tmp/real; unshare -m sh -ec '{verify}'").err == ""


@pytest.mark.kernels("7.3-arm64")
def test_the_package_and_the_static_binary_for_arm64(guest, clone):
    make(clone, "-j2", "ARCH=arm64", "STATIC=1")
    shutil.copy(clone / "build/arm64/static/bpfgraph", guest.share / "static")
    assert_traces(guest, "./static", hidden="/usr")
    make(clone, "ARCH=arm64", "deb")
    package = next(clone.glob("build/*_arm64.deb"))
    fields = subprocess.check_output(["dpkg-deb", "-f", package], text=True)
    assert "Architecture: arm64" in fields and "libbpf1" in fields
    subprocess.run(["dpkg-deb", "-x", package, guest.share / "unpacked"], check=True)
    assert (guest.share / "unpacked/usr/share/man/man1/bpfgraph.1.gz").exists()
    assert_traces(guest, "unpacked/usr/bin/bpfgraph")


def test_the_static_binary(guest, clone):
    make(clone, "STATIC=1")
    shutil.copy(clone / "build/static/bpfgraph", guest.share / "static")
    assert_traces(guest, "./static", hidden="/usr")
    assert "(inline)" in run(guest, f"./static {READ} -- workload reads 1").out
    assert "static build has no 'monitor'" in run(guest, "./static monitor -T vfs_read", 2).err
    ask = f"mount -t tmpfs none /debug; DEBUGINFOD_URLS=file:///none ./static --inline {READ}"
    assert "static build cannot download" in run(guest, f"unshare -m sh -c '{ask}'", 2).err


def test_the_daemonset_s_container_under_runc(guest):
    manifest = (TOOLS / "deploy/daemonset.yaml").read_text()
    arguments, capabilities = (
        [word.strip('"') for word in re.search(rf"{key}: \[(.*)\]", manifest)[1].split(", ")]
        for key in ("args", "add")
    )
    mounts = re.findall(r"hostPath: {path: ([^,]+)", manifest)
    # The pod's address is the guest's loopback here.
    command = shlex.join(["exec", "bpfgraph", *arguments]).replace("0.0.0.0", "127.0.0.1")
    name = "ab" * 32
    names = {"container-name": "app", "sandbox-name": "web-0", "sandbox-namespace": "shop"}
    spec = {"annotations": {f"io.kubernetes.cri.{key}": value for key, value in names.items()}}
    get = "curl -sf http://127.0.0.1:9713"
    run(
        guest,
        f"""set -e; mkdir -p {mounts[1]}/k8s.io/{name}
        echo '{json.dumps(spec)}' >{mounts[1]}/k8s.io/{name}/config.json
        {bundle(guest, "pod", command, capabilities=capabilities, mounts=mounts)} -d pod >&2
        for try in {{1..60}}; do {get}/healthz && break; sleep 0.5; done""",
    )
    start(guest, name)
    result = run(
        guest,
        f"""{inside(name, "workload reads 1000")}; sleep 2; {get}/metrics
        runc delete -f pod; runc delete -f {name}""",
    )
    labels = 'function="vfs_read",container="app",pod="web-0",namespace="shop"'
    assert 1000 <= int(re.search(rf"calls_total{{{labels}}} (\d+)", result.out)[1]) < 1100


# systemd runs as the first process of a pid namespace, in a root of its own with no other units.
BOOT = r"""
    mkdir -p /tmp/machine/{usr,proc,sys,dev,run,tmp,opt,var/{tmp,lib},etc/{systemd/system,default}}
    cd /tmp/machine
    for folder in bin sbin lib lib64; do ln -s usr/$folder $folder; done
    cp /build/bpfgraph opt
    sed 's,/usr/bin/,/opt/,; s,^\[Unit\],&\nDefaultDependencies=no,' /share/unit \
        >etc/systemd/system/unit.service
    for name in tmpfiles-setup remount-fs; do
        ln -s /dev/null etc/systemd/system/systemd-$name.service
    done
    echo 'OPTIONS="-T vfs_read --comm workload --slower-than 200ms --keep /var/lib/bpfgraph"' \
        >etc/default/bpfgraph-monitor
    echo root:x:0:0::/:/bin/sh >etc/passwd; echo root:x:0: >etc/group
    tr -d - </proc/sys/kernel/random/uuid >etc/machine-id
    mkdir /sys/fs/cgroup/machine
    (echo $BASHPID >/sys/fs/cgroup/machine/cgroup.procs; exec unshare -mpf sh -c '
        mount --bind /tmp/machine /tmp/machine; cd /tmp/machine; mount -t proc proc proc
        for folder in usr sys dev; do mount --rbind /$folder $folder; done; mount --move . /
        container=test exec chroot . /lib/systemd/systemd --unit=unit.service') >&2 &
"""


def test_the_unit_under_systemd(guests, machine):
    guest = guests.get(machine)
    shutil.copy(TOOLS / "deploy/bpfgraph-monitor.service", guest.share / "unit")
    result = guest.run(
        f"""{BOOT}
        for try in {{1..60}}; do curl -sf http://127.0.0.1:9713/healthz && break; sleep 1; done
        workload migrate; sleep 2; ls var/lib/bpfgraph
        cat /proc/$(cat /sys/fs/cgroup/machine/system.slice/unit.service/cgroup.procs)/status
        """
    )
    guests.close()  # systemd has changed it
    assert result.out.count(".bpfg") == 1, result.err
    assert "CapEff:\t000000c400000000" in result.out and "Seccomp:\t2" in result.out
