"""Measure the guest instructions that tracing adds to one call, beside function_graph's."""

from __future__ import annotations

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from guest import KERNELS, Guest

# One read of a tmpfs file calls each of these once.
FUNCTIONS = ("vfs_read", "rw_verify_area", "shmem_file_read_iter", "touch_atime")
READS = 5000
ROUNDS = 3
WORKLOAD = f"chrt -f 50 workload timed-reads {READS}"


@dataclass(frozen=True)
class Case:
    name: str
    options: str
    kernels: tuple[str, ...] = KERNELS
    traced: bool = True


CASES = (
    Case("default options", ""),
    Case("--copies 1", "--copies 1", ("7.3",)),
    Case("--copies 1, retval", "--copies 1 --graph-opts retval"),
    Case("--copies 1, args and retval", "--copies 1 --graph-opts args,retval"),
    Case("--copies 1, --pretty", "--copies 1 --pretty"),
    Case("--attach kprobe.multi", "--attach kprobe.multi", ("6.12", "7.3")),
    Case("a task that is filtered out", "-p 1", traced=False),
)


def per_read(guest: Guest, script: str) -> tuple[float, str]:
    result = guest.run(script, timeout=900)
    if result.status:
        raise SystemExit(f"{script}: {result.err}")
    return float(result.out), result.err


def measure(series: str) -> list[str]:
    with Guest(series, icount=True) as guest:
        guest.run("sleep 5")  # the boot leaves work behind
        bare, _ = per_read(guest, WORKLOAD)
        kernel, _ = per_read(
            guest, f"tracefs-graph /dev/null '{' '.join(FUNCTIONS)}' '' '' {WORKLOAD}"
        )
        reference = (kernel - bare) / len(FUNCTIONS)
        rows = [f"| {series} | function_graph | {reference:.0f} | 1.00 |"]
        for case in CASES:
            if series not in case.kernels:
                continue
            ours, log = per_read(
                guest,
                f"bpfgraph --no-inline -o /dev/null -G {FUNCTIONS[0]} -T {','.join(FUNCTIONS)} "
                f"{case.options} -- {WORKLOAD}",
            )
            calls = int(re.findall(r"(\d+) calls; lost: 0 ring full", log)[0])
            if (calls >= READS * ROUNDS * len(FUNCTIONS)) != case.traced:
                raise SystemExit(f"{series}, {case.name}: the wrong calls were traced: {log}")
            added = (ours - bare) / len(FUNCTIONS)
            rows.append(f"| {series} | {case.name} | {added:.0f} | {added / reference:.2f} |")
        return rows


def main() -> None:
    print("| Kernel | Tracer | Instructions added per call | Of function_graph's |")
    print("|---|---|---:|---:|", flush=True)
    with ThreadPoolExecutor(max_workers=2) as pool:
        for rows in pool.map(measure, sys.argv[1:] or KERNELS):
            print("\n".join(rows), flush=True)


if __name__ == "__main__":
    main()
