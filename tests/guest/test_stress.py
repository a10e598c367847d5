"""Contention and abuse, with workloads whose call counts are known."""

import random

import pytest

from graphtext import Graph, losses, totals
from helpers import READ, READ_SHAPE, in_background, run, trace

pytestmark = [pytest.mark.stress, pytest.mark.kernels("6.1", "6.12", "7.3", "6.12-preempt")]

CALLERS = {
    "vfs_read": {None},
    "rw_verify_area": {"vfs_read"},
    "shmem_file_read_iter": {"vfs_read"},
    "touch_atime": {"shmem_file_read_iter", "vfs_read"},  # its caller's entry may be lost
}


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
    assert figures["ring_full"] == 0
    return missing / known, figures


@pytest.mark.parametrize("tasks, options", [(6, ""), (14, "--copies 4")])
def test_busy_tasks_lose_nothing(guest, tasks, options):
    assert busy(guest, options, tasks, 60000 // tasks)[0] == 0


def test_fourteen_busy_tasks_lose_little(guest):
    share, figures = busy(guest, "", 14, 5000)
    assert share < 0.002 and (share == 0 or figures["guard"] + figures["no_exit"] > 0)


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
        objects() {{ bpftool prog; bpftool link; bpftool map | grep -E 'slots|ring|marks'; }}
        for delay in {delays}; do
            bpfgraph --no-inline -T vfs_read -o /dev/null -- workload reads 999999999 & agent=$!
            sleep $delay; kill -9 $agent; wait $agent; pkill workload
        done 2>/dev/null
        for try in $(seq 100); do [ -z "$(objects)" ] && break; sleep 0.2; done
        objects; cat /sys/kernel/tracing/enabled_functions; pgrep -l 'bpfgraph|workload' || true
    """
    assert run(guest, script, timeout=1200).out == ""
