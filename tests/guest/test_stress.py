"""Contention and abuse, with workloads whose call counts are known."""

import random
import shutil
import subprocess

import pytest

from graphtext import Graph, losses, totals
from guest import TOOLS
from helpers import READ, READ_SHAPE, in_background, run, trace

pytestmark = [pytest.mark.stress, pytest.mark.kernels("6.1", "6.12", "7.3", "6.12-preempt")]

CALLERS = {
    "vfs_read": {None},
    "rw_verify_area": {"vfs_read"},
    "shmem_file_read_iter": {"vfs_read"},
    "touch_atime": {"shmem_file_read_iter", "vfs_read"},  # its caller's entry may be lost
}
# Prints whatever a run has left behind.
LEAKS = """
    objects() { bpftool prog; bpftool link; bpftool map | grep -E 'slots|ring|marks'; }
    for try in $(seq 100); do [ -z "$(objects)" ] && break; sleep 0.2; done
    objects; cat /sys/kernel/tracing/enabled_functions; pgrep -l 'bpfgraph|workload' || true
"""


def check_sound(graph):
    """No call has a wrong parent, and none that has a duration holds another's callees."""
    for node in graph.nodes():
        if node.us is None or any(above.us is None for above in ancestors(node)):
            continue
        names = [child.name for child in node.children]
        assert (node.parent and node.parent.name) in CALLERS[node.name], node.path()
        assert len(names) == len(set(names)), node.shape()
        assert sum(child.us or 0 for child in node.children) <= node.us * 1.001


def ancestors(node):
    while node := node.parent:
        yield node


def busy(guest, options, tasks, reads):
    """Returns the share of calls that did not come out whole."""
    result = run(
        guest,
        f"bpfgraph --no-inline --by-task -m 64M {READ} {options} -o /tmp/out -- "
        f"workload busy {tasks} {reads} && mv /tmp/out out.txt",
    )
    check_sound(Graph((guest.share / "out.txt").read_text(), one_stack=True))
    figures, known = totals(result.err), 4 * tasks * reads
    missing = known - figures["calls"]
    print(f"{guest.series} {tasks} tasks {options}: {missing / known:.3%} missing; {figures}")
    assert figures["ring_full"] == 0 and figures["no_exit"] <= missing
    assert missing <= figures["no_exit"] + figures["guard"] + figures["unfinished"]
    return missing / known


@pytest.mark.parametrize("tasks, options", [(6, ""), (14, "--copies 4"), (14, "--copies 5")])
def test_busy_tasks_lose_nothing(guest, tasks, options):
    assert busy(guest, options, tasks, 60000 // tasks) == 0


def test_fourteen_busy_tasks_lose_nothing(guest):
    assert busy(guest, "", 14, 20000) == 0


def test_six_pollers_lose_nothing(guest):
    """A call so short that most of each time slice is spent inside the probes."""
    log = run(
        guest,
        "bpfgraph record --no-inline -m 128M -T pipe_poll -o /tmp/polls -- workload pollers 6 1000",
    ).err
    assert totals(log)["calls"] == 6 * 1000 * 200 and losses(log) == totals(log)["guard"] == 0


@pytest.mark.kernels("6.1-preempt")
def test_with_no_lossless_link_copies_count_what_they_lose(guest):
    busy(guest, "", 14, 5000)


@pytest.mark.parametrize("wide", ["", "--callees 3 -T shmem_file_read_iter,touch_atime"])
def test_a_wide_attach_under_that_load_loses_little(guest, wide):
    """Without batch attach, a root alone follows only direct calls, so finds two of the four."""
    known = [*CALLERS][: 2 if guest.series == "6.1" and not wide else 4]
    result = run(
        guest,
        f"bpfgraph --no-inline --by-task -m 128M -G vfs_read {wide} -o /tmp/out -- "
        "workload busy 14 2000 && mv /tmp/out out.txt",
    )
    graph, figures = Graph((guest.share / "out.txt").read_text(), one_stack=True), totals(
        result.err
    )
    whole = sum(node.name in known and node.us is not None for node in graph.nodes())
    missing = 14 * 2000 * len(known) - whole
    print(f"{guest.series} wide {wide}: {missing / (missing + whole):.3%} missing; {figures}")
    assert 0 <= missing < 0.01 * (missing + whole) and figures["ring_full"] == 0
    assert missing <= figures["no_exit"] + figures["guard"] + figures["unfinished"]


def test_one_copy_never_gives_a_wrong_duration(guest):
    busy(guest, "--copies 1", 8, 6000)


def test_an_idle_host_reports_no_loss(guest):
    log = run(guest, f"bpfgraph --no-inline {READ} --duration 3").err
    assert losses(log) == totals(log)["guard"] == 0


def test_a_fork_storm(guest):
    result = run(guest, f"bpfgraph --no-inline --by-task {READ} -- workload forks 1500")
    figures = totals(result.err)
    check_sound(Graph(result.out, one_stack=True))
    assert 0 <= 6000 - figures["calls"] <= min(figures["no_exit"] + figures["guard"], 30)


def test_ten_thousand_threads_asleep_in_traced_calls(guest):
    arguments = "--by-task -G vfs_read -T vfs_read -- workload sleepers 10000"
    graph = trace(guest, arguments, one_stack=True)
    assert len(graph.roots) == 10000 and all(root.us for root in graph.roots)


@pytest.fixture(scope="module")
def shallow_build(tmp_path_factory):
    """No stock kernel recurses as deep as the real cap, so this build has room for three calls."""
    tree = tmp_path_factory.mktemp("shallow")
    for folder in ("bpf", "user", "vmlinux", "tests", "tools"):
        shutil.copytree(TOOLS.parent / folder, tree / folder)
    shutil.copy(TOOLS.parent / "Makefile", tree)
    abi = tree / "bpf/abi.h"
    abi.write_text(abi.read_text().replace("#define MAX_FRAMES 96", "#define MAX_FRAMES 3"))
    subprocess.run(["make", "-C", tree, "CFLAGS=-O0"], check=True)
    return tree / "build/bpfgraph"


@pytest.mark.parametrize("options", ["", "--graph-opts retval"])
def test_recursion_past_the_depth_cap(guest, shallow_build, options):
    """Each round makes four calls of the root, which recurse one, two, three and four deep."""
    root, inner = "do_epoll_ctl", "ep_loop_check_proc"
    arguments = f"--by-task -G {root} -T {inner} {options} -- workload nested-epolls 500"
    whole = trace(guest, arguments, one_stack=True)
    assert whole.counts() == {root: 2000, inner: 5000}
    shutil.copy(shallow_build, guest.share / "shallow")
    result = run(guest, f"./shallow --no-inline {arguments}")
    graph, figures = Graph(result.out, one_stack=True), totals(result.err)
    assert [node.path() for node in graph.nodes()] == [
        node.path() for node in whole.nodes() if len(node.path()) <= 3
    ]
    assert all(node.us is not None for node in graph.nodes())
    assert (figures["calls"], figures["too_deep"], losses(result.err)) == (5500, 1500, 1500)
    assert graph.notes == [f"{inner}: called too deep to be recorded"] * 1500


def test_tasks_killed_inside_traced_calls(guest):
    command = (
        "for i in $(seq 20); do timeout -s KILL 0.4 workload sleepers 5; done; workload reads 3"
    )
    result = run(
        guest,
        f"bpfgraph --no-inline --by-task -G vfs_read -T schedule -G get_signal "
        f"--comm workload -- bash -c '{command}'",
    )
    graph = Graph(result.out, one_stack=True)
    assert losses(result.err) == 0 and totals(result.err)["unfinished"] >= 20
    assert {node.path() for node in graph.nodes()} <= {
        (root, *below) for root in ("vfs_read", "get_signal") for below in ((), ("schedule",))
    }


def test_a_cpu_goes_offline_and_comes_back(guest):
    online = "/sys/devices/system/cpu/cpu1/online"
    command = (
        f"workload reads 9000 & echo 1 >{online}; taskset -c 1 workload reads 500; "
        f"echo 0 >{online}; echo 1 >{online}; wait"
    )
    graph = trace(
        guest,
        f"--by-task -G pread64 -T touch_atime --comm workload -- bash -c '{command}'",
        before=f"echo 0 >{online};",
        one_stack=True,
    )
    assert graph.counts() == {"__x64_sys_pread64": 9500, "touch_atime": 9500}


def test_a_module_comes_and_goes_beneath_traced_calls(guest):
    script = (
        in_background(
            "agent", f"{READ} -G ether_setup -m 64M --by-task --comm workload --comm busybox"
        )
        + """
        workload busy 2 10000 & load=$!
        for round in $(seq 10); do
            /busybox insmod /modules/dummy.ko numdummies=1 && /busybox rmmod dummy || exit
        done
        wait $load; kill $agent; wait $agent; cat /tmp/agent.out; cat /tmp/agent.err >&2"""
    )
    result = run(guest, script)
    shapes = [root.shape() for root in Graph(result.out, one_stack=True).roots]
    assert shapes.count(("ether_setup", ())) == 10 and shapes.count(READ_SHAPE) >= 20000
    assert losses(result.err) == 0


def test_a_full_disk_ends_the_run_and_leaks_nothing(guest):
    script = f"""
        mkdir -p /tmp/small; mount -t tmpfs -o size=1m t /tmp/small
        bpfgraph --no-inline --by-task {READ} -o /tmp/small/out -- workload reads 100000
        echo $?; head -n -1 /tmp/small/out >out.txt; umount /tmp/small; {LEAKS}"""
    result = run(guest, script)
    graph = Graph((guest.share / "out.txt").read_text(), whole=False, one_stack=True)
    assert result.out == "2\n" and "No space left" in result.err and "incomplete" in result.err
    assert len(graph.roots) > 1000
    assert {root.shape() for root in graph.roots[:-1]} == {READ_SHAPE}


def test_a_reader_that_stalls_costs_only_counted_calls(guest):
    result = run(
        guest,
        f"""rm -f /tmp/done; set -o pipefail
        bpfgraph --no-inline --by-task {READ} -m 256K --comm workload -- \\
            bash -c 'workload reads 50000; touch /tmp/done' |
            {{ until [ -e /tmp/done ]; do sleep 0.5; done; cat; }}""",
    )
    graph, figures = Graph(result.out, one_stack=True), totals(result.err)
    check_sound(graph)
    assert figures["ring_full"] > 100000 and figures["calls"] + losses(result.err) == 200000
    assert sum(node.us is not None for node in graph.nodes()) == figures["calls"]


def test_an_agent_that_is_stopped_loses_only_counted_calls(guest):
    script = (
        in_background("agent", f"{READ} --by-task -m 256K --comm workload")
        + """
        kill -STOP $agent; workload busy 2 10000; sleep 10; kill -CONT $agent
        sleep 1; workload reads 100; kill $agent; wait $agent
        cat /tmp/agent.out; cat /tmp/agent.err >&2"""
    )
    result = run(guest, script)
    graph, figures = Graph(result.out, one_stack=True), totals(result.err)
    check_sound(graph)
    assert figures["ring_full"] and figures["calls"] + losses(result.err) == 4 * 20100
    assert [root.shape() for root in graph.roots[-100:]] == [READ_SHAPE] * 100


def test_function_graph_on_the_same_functions(guest):
    run(
        guest,
        "tracefs-graph /dev/null 'vfs_read rw_verify_area shmem_file_read_iter touch_atime' "
        f"'' '' bpfgraph --no-inline --by-task {READ} -o both.txt -- workload busy 3 2000",
    )
    graph = Graph((guest.share / "both.txt").read_text(), one_stack=True)
    assert [root.shape() for root in graph.roots] == [READ_SHAPE] * 6000


def test_a_hundred_starts_ended_by_kill_9_leak_nothing(guest):
    seeded = random.Random(1)
    delays = " ".join(f"{seeded.uniform(0.3, 3):.2f}" for _ in range(100))
    script = f"""
        for delay in {delays}; do
            bpfgraph --no-inline -T vfs_read -o /dev/null -- workload reads 999999999 & agent=$!
            sleep $delay; kill -9 $agent; wait $agent; pkill workload
        done 2>/dev/null
        {LEAKS}
    """
    assert run(guest, script, timeout=1200).out == ""
