"""Measure the CPU time of whole runs, kernel and agent together, beside perf ftrace's."""

from __future__ import annotations

from guest import KERNELS, Guest
from machines import READ_FUNCTIONS, ask, calls_traced, counting_guest, on_kernels, print_table

TEN_FUNCTIONS = (
    *READ_FUNCTIONS,
    *"vfs_write vfs_open do_sys_openat2 path_openat filp_close vfs_statx".split(),
)
FEW_READS, MANY_READS = 5000, 55000
OUTPUT = "/tmp/out"


def perf(functions: tuple[str, ...]) -> str:
    """Only with -G does perf choose function_graph."""
    chosen = " ".join(f"-G {name} -T {name}" for name in functions)
    return f"perf ftrace -m 32M {chosen} >{OUTPUT}"


def bpfgraph(functions: tuple[str, ...], options: str = "") -> str:
    return f"bpfgraph trace {options} -o {OUTPUT} -T {','.join(functions)} --"


def cpu_time(guest: Guest, command: str) -> int:
    """The instructions that a command and all its children take, in either mode."""
    result = ask(
        guest,
        f"""
        rm -f {OUTPUT}; group=$(mktemp -d -p /sys/fs/cgroup)
        (echo $BASHPID >$group/cgroup.procs; exec {command}) || exit
        sleep 1; awk '$1 == "usage_usec" {{ print $2 }}' $group/cpu.stat
        """,
    )
    if command.startswith("bpfgraph"):
        calls_traced(result.err)
    return 1000 * int(result.out)


def per_added_call(guest: Guest, tracer: str) -> float:
    """The slope between a short and a long run, so that start-up cancels out."""
    times = []
    for reads in (FEW_READS, MANY_READS):
        times.append(cpu_time(guest, f"{tracer} workload reads {reads}"))
        if tracer and int(ask(guest, f"grep -c 'touch_atime(' {OUTPUT}").out) < reads:
            raise SystemExit(f"{tracer}: calls are missing from its output")
    return (times[1] - times[0]) / (MANY_READS - FEW_READS) / len(READ_FUNCTIONS)


def measure(series: str) -> dict[str, str]:
    starts = {
        "`perf ftrace`": perf(TEN_FUNCTIONS).replace("-m 32M ", ""),
        "bpfgraph": bpfgraph(TEN_FUNCTIONS),
        "bpfgraph `--no-inline`": bpfgraph(TEN_FUNCTIONS, "--no-inline"),
    }
    traces = dict(
        zip(
            starts,
            (
                perf(READ_FUNCTIONS),
                bpfgraph(READ_FUNCTIONS),
                bpfgraph(READ_FUNCTIONS, "--no-inline"),
            ),
        )
    )
    cells = {}
    with counting_guest(series) as guest:
        # The first run of each also reads its files from the host.
        runs = [{n: cpu_time(guest, f"{each} true") for n, each in starts.items()} for _ in "12"]
        for name, taken in runs[-1].items():
            ratio = taken / runs[-1]["`perf ftrace`"]
            cells[f"A run of `true`, in millions: {name}"] = f"{taken / 1e6:,.0f} ({ratio:.2f})"
        bare = per_added_call(guest, "")
        added = {name: per_added_call(guest, each) - bare for name, each in traces.items()}
        for name, cost in added.items():
            cells[
                f"Each further call: {name}"
            ] = f"{cost:,.0f} ({cost / added['`perf ftrace`']:.2f})"
    return cells


if __name__ == "__main__":
    print_table("Instructions, and the ratio to `perf ftrace`'s", on_kernels(measure, KERNELS))
