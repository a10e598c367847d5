"""Everything beneath a root, against function_graph."""

import re
from collections import Counter

import pytest

from graphtext import Graph, losses
from helpers import run

pytestmark = pytest.mark.needs("kprobe.multi")

SYSCALLS = {
    "open": ("openat",),
    "read": ("pread64",),
    "TCP": ("sendto", "recvfrom"),
}
ROUNDS = 100
WORKLOAD = f"chrt -f 50 bash -c 'workload opens /tmp/file {ROUNDS}; workload tcp {ROUNDS}'"


@pytest.mark.needs("dwarf")
def test_a_root_alone_finds_the_function_that_rejected_a_mount_option(guest):
    result = run(
        guest,
        "bpfgraph -G mount --errors --graph-opts retaddr "
        "-- mount -t tmpfs -o size=banana x /mnt",
        status=32,
    )
    graph = Graph(result.out)
    (origin,) = (node for node in graph.nodes() if "(origin" in node.closing)
    assert origin.name == "shmem_parse_one" and losses(result.err) == 0
    # It is reached through a function pointer, and never named on the command line.
    assert origin.caller.name == "vfs_parse_fs_param"
    # No probe sees the calls that probes make.
    assert not re.search(r"<-\w*(bpf_prog|kprobe|fprobe|rethook|ftrace|fgraph)", result.out)


def edges(roots, denied):
    """Counts calls by the path to them, leaving out denied functions but not what they call."""
    counts, hidden = Counter(), 0

    def visit(node, path):
        nonlocal hidden
        # Timer ticks never land alike in two runs.
        if re.search("sysvec|irq_enter|irq_exit|irqentry", node.name):
            return
        if node.name in denied:
            hidden += 1
        else:
            path = (*path, node.name)
            counts[path] += 1
        for child in node.children:
            visit(child, path)

    for root in roots:
        visit(root, ())
    return counts, hidden


def last_roots(graph, syscall):
    return [root for root in graph.roots if root.name == f"__x64_sys_{syscall}"][-ROUNDS:]


@pytest.mark.slow
@pytest.mark.kernels("6.12", "7.3")
def test_a_root_alone_shows_what_function_graph_shows(guest):
    roots = " ".join(f"__x64_sys_{name}" for names in SYSCALLS.values() for name in names)
    run(guest, f"tracefs-graph before.txt '' '{roots}' funcgraph-proc {WORKLOAD}")
    log = run(guest, f"bpfgraph --no-inline --by-task -G '{roots}' -o ours.txt -- {WORKLOAD}").err
    run(guest, f"tracefs-graph after.txt '' '{roots}' funcgraph-proc {WORKLOAD}")
    assert losses(log) == 0
    listing = run(guest, "bpfgraph list --no-inline").out
    denied = set(re.findall(r"^(\S+) +denied: ", listing, re.M))
    theirs, again = (
        Graph((guest.share / name).read_text(), whole=False) for name in ("before.txt", "after.txt")
    )
    ours = Graph((guest.share / "ours.txt").read_text(), one_stack=True)

    for workload, syscalls in SYSCALLS.items():
        shown = matched = hidden = 0
        for syscall in syscalls:
            assert len(last_roots(theirs, syscall)) == len(last_roots(ours, syscall)) == ROUNDS
            expected, left_out = edges(last_roots(theirs, syscall), denied)
            # The state of a slab can send every round of one run down the allocator's slow path.
            assert len(last_roots(again, syscall)) == ROUNDS
            repeated = expected & edges(last_roots(again, syscall), denied)[0]
            assert repeated.total() >= 0.95 * expected.total()
            expected = repeated
            seen, _ = edges(last_roots(ours, syscall), ())
            shown, hidden = shown + expected.total(), hidden + left_out
            matched += (expected & seen).total()
            print([(path[-2:], count) for path, count in (expected - seen).most_common(5)])
        print(
            f"{guest.series} {workload}: {matched / shown:.2%} of {shown} calls; "
            f"the deny list hides {hidden / (shown + hidden):.0%}"
        )
        assert matched >= 0.99 * shown
