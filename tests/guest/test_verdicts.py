"""Roots that wait in the kernel for their verdict, and --count."""

import re

import pytest

from graphtext import Graph, losses, totals
from helpers import READ, run

OPEN = "-G openat -T do_sys_openat2,path_openat,inode_permission,generic_permission,dput"


@pytest.mark.also("7.3-arm64")
def test_every_failing_open_is_found_whole_with_a_small_ring(guest):
    good = 200000 if guest.series == "6.12" else 6400
    functions = "-G openat -T do_sys_openat2" if good > 6400 else OPEN
    result = run(
        guest, f"bpfgraph --no-inline -m 64K --errors {functions} -- workload needles {good}"
    )
    roots = Graph(result.out, one_stack=True).roots
    assert [root.ret for root in roots] == ["-2"] * 64 and losses(result.err) == 0
    assert all(root.children[0].name == "do_sys_openat2" for root in roots)
    assert f"kept 64 of {good + 64} root calls" in result.err
    assert totals(result.err)["calls"] >= 2 * (good + 64)


@pytest.mark.parametrize("test", ("--slower-than 29ms", "--where 'duration >= 29ms'"))
def test_every_slow_call_is_found_with_its_sleep(guest, test):
    options = f"--no-inline -m 64K -G ppoll -T do_sys_poll,schedule --show nfds {test}"
    result = run(guest, f"bpfgraph {options} -- workload slow-needles 12800")
    # A stalled guest can make a quick call slow.
    slow = [root for root in Graph(result.out, one_stack=True).roots if "nfds=0" in root.comment]
    assert [root.children[0].children[0].name for root in slow] == ["schedule"] * 64
    assert losses(result.err) == 0


def test_a_root_keeps_its_softirqs_and_a_rejected_one_leaves_none(guest):
    functions = "--no-inline -G sendto,connect -T tcp_v4_rcv,tcp_reset"
    script = f"bpfgraph {functions} --errors -- sh -c 'workload tcp 300; workload connects'"
    result = run(guest, script)
    roots = Graph(result.out, one_stack=True).roots
    assert [root.ret for root in roots] == ["-111"] * 4 and losses(result.err) == 0
    assert [len([n for n in root.walk() if n.name == "tcp_v4_rcv"]) for root in roots] == [
        2,
        2,
        2,
        0,
    ]
    assert totals(result.err)["calls"] >= 600 * 2


@pytest.mark.kernels("6.12")
def test_a_root_too_big_to_hold_still_gets_its_verdict(guest):
    """Each read clears 32,768 pages, whose calls are over twice what a root may hold."""
    functions = "--no-inline -G vfs_read -T handle_mm_fault,__handle_mm_fault"
    for where, roots in (("ret > 0", 1), ("ret < 0", 0)):
        script = f"""echo never >/sys/kernel/mm/transparent_hugepage/enabled
            bpfgraph profile {functions} --where '{where}' -- workload long-read
            echo always >/sys/kernel/mm/transparent_hugepage/enabled"""
        result = run(guest, script)
        counts = [int(count) for count in re.findall(r" (\d+) +\w*handle_mm_fault", result.out)]
        assert counts == [32768] * 2 * roots and losses(result.err) == 0


@pytest.mark.kernels("6.12", "7.3")
def test_many_tasks_hold_their_roots_across_switches(guest):
    options = "--no-inline -m 64K -G poll,ppoll -T pipe_poll --where 'duration > 0 && ret == 0'"
    result = run(guest, f"bpfgraph record {options} -o /tmp/polls -- workload pollers 6 100")
    assert totals(result.err)["calls"] == 6 * 100 * 201 and losses(result.err) == 0


@pytest.mark.kernels("6.12")
def test_count_stops_the_trace_and_the_command(guest):
    result = run(
        guest, f"bpfgraph --no-inline {READ} --count 7 -- workload busy 1 999999999; pkill workload"
    )
    assert len(Graph(result.out).roots) == 7 and totals(result.err)["calls"] == 28
    assert "--count is reached" in result.err
    out = run(guest, "bpfgraph latency -T vfs_write --errors --count 9 -- workload writes").out
    assert re.search(r"count: +9\n", out)
