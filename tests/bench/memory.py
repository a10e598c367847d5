"""Measure the agent's peak memory in live traces, and again with ten times the load."""

from __future__ import annotations

from guest import Guest
from machines import READ, ask, on_kernels, print_table

# The options, the workload with its smaller count, and what reads the result.
CASES = {
    "100,000 calls": (READ, "reads", 25000, "cat"),
    "1,000 tasks, one after another": (READ, "forks", 1000, "cat"),
    "1,000 threads, all inside traced calls": (READ, "sleepers", 1000, "cat"),
    "100,000 calls, and a reader that has stalled": (READ, "reads", 25000, "stall"),
    "1,000 reads, with every safe function attached": ("-G vfs_read", "reads", 1000, "cat"),
}


def peaks(guest: Guest, options: str, workload: str, reader: str) -> list[float]:
    """In MB, while starting and while tracing. Both include two rings of 1 MB, mapped twice."""
    script = f"""
        stall() {{ until [ -s /tmp/peaks ]; do sleep 0.5; done; cat; }}
        rm -f /tmp/peaks; set -o pipefail
        bpfgraph --no-inline -m 1M {options} --comm workload -- bash -c '
            peak() {{ grep VmHWM /proc/$PPID/status; echo 5 >/proc/$PPID/clear_refs; }}
            both=$(peak; workload {workload}; sleep 2; peak); echo "$both" >/tmp/peaks' |
            {reader} >/dev/null && cat /tmp/peaks
    """
    return [int(line.split()[1]) / 1024 for line in ask(guest, script).out.splitlines()]


def measure(series: str) -> dict[str, str]:
    cells, starting = {}, 0.0
    with Guest(series) as guest:
        for name, (options, workload, count, reader) in CASES.items():
            runs = [peaks(guest, options, f"{workload} {count * n}", reader) for n in (1, 10)]
            cells[name] = ", then ".join(f"{tracing:.1f}" for _, tracing in runs)
            starting = max(starting, *(start for start, _ in runs))
    return {**cells, "While starting, at most": f"{starting:.1f}"}


if __name__ == "__main__":
    print_table("Peak MB, then with ten times as many", on_kernels(measure, ("6.12", "7.3")))
