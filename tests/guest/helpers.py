"""Shorthands for the guest tests."""

from graphtext import Graph, losses, totals
from guest import TABLE

# One read of a tmpfs file calls each of these once.
READ = "-G vfs_read -T rw_verify_area -T shmem_file_read_iter -T touch_atime"
READ_SHAPE = (
    "vfs_read",
    (("rw_verify_area", ()), ("shmem_file_read_iter", (("touch_atime", ()),))),
)


def run(guest, script, status=0, timeout=600):
    result = guest.run(script, timeout)
    assert result.status == status, result.err
    return result


def trace(guest, arguments, *, before="", status=0, one_stack=False):
    """Trace without inline frames, insist that nothing was lost, and return the graph."""
    result = run(guest, f"{before} bpfgraph --no-inline {arguments}", status)
    graph = Graph(result.out, one_stack=one_stack)
    figures = totals(result.err)
    assert losses(result.err) == 0
    assert figures["calls"] + figures["unfinished"] >= sum(graph.counts().values())
    return graph


def in_background(name, arguments):
    """Shell lines that start bpfgraph and wait until it records. Its pid is then in $NAME."""
    return f"""
        rm -f /tmp/{name}.err
        bpfgraph --no-inline {arguments} >/tmp/{name}.out 2>/tmp/{name}.err &
        {name}=$!
        until grep -qs 'bpfgraph: tracing' /tmp/{name}.err; do
            kill -0 ${name} || {{ cat /tmp/{name}.err >&2; exit 1; }}
            sleep 0.2
        done
    """


def links_of(guest):
    return TABLE[guest.series].gives.split()


def preempts(guest):
    return TABLE[guest.series].preempts == "yes"


def syscall(guest, name):
    """The function that is a system call's entry point."""
    return f"__{guest.arch.replace('x86_64', 'x64')}_sys_{name}"


def vmlinux(guest):
    return next((guest.kernel / "debug/lib/modules").glob("*/vmlinux"))
