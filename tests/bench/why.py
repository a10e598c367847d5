"""Measure what it takes to learn why the README's mount fails, beside perf ftrace."""

from __future__ import annotations

from machines import counting_guest, on_kernels, print_table
from whole_run import OUTPUT, cpu_time

MOUNT = "mount -t tmpfs -o size=banana x /mnt"
TOOLS = {
    "`perf ftrace -G __x64_sys_mount`": f"perf ftrace -G __x64_sys_mount >{OUTPUT}",
    "`bpfgraph why`": f"bpfgraph why -o {OUTPUT} --",
}


def measure(series: str) -> dict[str, str]:
    with counting_guest(series) as guest:
        # The first run of each also reads its files from the host.
        runs = [
            [
                cpu_time(guest, f"sh -c '{tool} {MOUNT}; grep -q shmem_parse_one {OUTPUT}'")
                for tool in TOOLS.values()
            ]
            for _ in "12"
        ]
    return {n: f"{t / 1e6:,.0f} ({t / runs[-1][0]:.2f})" for n, t in zip(TOOLS, runs[-1])}


if __name__ == "__main__":
    print_table("Millions of instructions to an answer", on_kernels(measure, ("6.12",)))
