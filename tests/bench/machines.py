"""Where the benchmarks that trace run, and how they ask for a figure."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from guest import BUILD, Guest, Result

T = TypeVar("T")

# One read of a tmpfs file calls each of these once.
READ_FUNCTIONS = ("vfs_read", "rw_verify_area", "shmem_file_read_iter", "touch_atime")
READ = f"-G {READ_FUNCTIONS[0]} -T {','.join(READ_FUNCTIONS)}"


class Host:
    """The running kernel, in place of a guest."""

    def run(self, script: str, timeout: float) -> Result:
        done = subprocess.run(
            ["bash", "-c", script],
            env={**os.environ, "PATH": f"{BUILD}:{BUILD}/tests:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        return Result(done.returncode, done.stdout, done.stderr)


def ask(machine: Guest | Host, script: str) -> Result:
    result = machine.run(script, 3000)
    if result.status:
        raise SystemExit(f"{script}: {result.err}")
    return result


def calls_traced(log: str) -> int:
    """The closing line's count. A run that dropped calls was too cheap, so it gives no figure."""
    found = re.search(r"(\d+) calls[;,].* 0 ring full, 0 no slot", log)
    if not found:
        raise SystemExit(f"calls were lost: {log}")
    return int(found[1])


@contextlib.contextmanager
def counting_guest(series: str) -> Iterator[Guest]:
    """A guest with one CPU, whose clock advances a nanosecond for each instruction."""
    with Guest(series, icount=True) as guest:
        ask(guest, "sleep 5")  # the boot leaves work behind
        yield guest


def on_kernels(measure: Callable[[str], T], default: tuple[str, ...]) -> dict[str, T]:
    """Measure on the kernels that the command line names, two at a time."""
    kernels = sys.argv[1:] or default
    with ThreadPoolExecutor(max_workers=2) as pool:
        return dict(zip(kernels, pool.map(measure, kernels)))


def print_table(title: str, columns: dict[str, dict[str, str]]) -> None:
    print(f"| {title} | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for row in dict.fromkeys(row for cells in columns.values() for row in cells):
        print(f"| {row} | {' | '.join(cells.get(row, '') for cells in columns.values())} |")
