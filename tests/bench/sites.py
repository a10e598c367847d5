"""Time the inline chains of new call sites all over a kernel, beside llvm-symbolizer."""

from __future__ import annotations

import random
import re
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from guest import BUILD, KERNELS, kernel_folder
from machines import print_table
from symbolizer import llvm_frames, without_parts

SITES = 2000
ROUNDS = 5


def choose_sites(vmlinux: Path) -> list[tuple[int, str]]:
    """Return addresses after calls, each with its name in function_graph's notation."""
    table = subprocess.check_output(["llvm-nm", "-n", vmlinux], text=True)
    rows = [(int(at, 16), name) for at, name in re.findall(r"(?m)^(\w+) [tTW] (\S+)$", table)]
    counts = Counter(name for _, name in rows)
    functions = {
        name: (start, end - start)
        for (start, name), (end, _) in zip(rows, rows[1:])
        if counts[name] == 1 and end - start > 64 and "." not in name and name[:2] != "__"
    }
    seeded = random.Random(1)
    chosen = ",".join(seeded.sample(sorted(functions), 3 * SITES // 2))
    code = subprocess.check_output(
        ["llvm-objdump", "--no-show-raw-insn", f"--disassemble-symbols={chosen}", vmlinux],
        text=True,
        stderr=subprocess.DEVNULL,
    )
    sites = []
    for name, body in re.findall(r"(?m)^\w+ <(\w+)>:\n((?:.+\n)+)", code):
        start, size = functions[name]
        # The first call is the function's own hook.
        for address in (int(at, 16) for at in re.findall(r"\scallq\s.*\n(\w+):", body)[1:]):
            sites.append((address, f"{name}+{address - start:#x}/{size:#x}"))
    return seeded.sample(sites, SITES)


def timed(argv: list[str | Path], text: Path) -> tuple[float, str]:
    with text.open() as stdin:
        start = time.monotonic()
        done = subprocess.run(argv, stdin=stdin, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.monotonic() - start, done.stdout


def measure(series: str, folder: Path) -> dict[str, str]:
    vmlinux = next((kernel_folder(series) / "debug/lib/modules").glob("*/vmlinux"))
    sites = choose_sites(vmlinux)
    addresses, trace = folder / "addresses", folder / "trace"
    addresses.write_text("".join(f"{address - 1:#x}\n" for address, _ in sites))
    trace.write_text(
        "".join(
            f" 0)               |  root() {{\n 0)   1.000 us    |    f(); /* <-{site} */\n"
            " 0)   2.000 us    |  }\n"
            for _, site in sites
        )
    )
    ours: list[str | Path] = [BUILD / "bpfgraph", "-i", "-", "-k", vmlinux]
    jobs: dict[str, tuple[list[str | Path], Path]] = {
        "llvm-symbolizer": (["llvm-symbolizer", f"--obj={vmlinux}"], addresses),
        "bpfgraph": (ours, trace),
        "bpfgraph `--srcline`": ([*ours, "--srcline"], trace),
    }
    rounds = [{name: timed(*job) for name, job in jobs.items()} for _ in range(ROUNDS)]
    best = {name: min(each[name] for each in rounds) for name in jobs}
    chains = llvm_frames(vmlinux, (address - 1 for address, _ in sites))
    expected = sum(len(without_parts(frames)) - 1 for frames in chains)
    found = best["bpfgraph"][1].count("/* (inline)")
    if found != expected:
        raise SystemExit(f"{series}: {found} inline frames, and llvm-symbolizer has {expected}")
    return {
        name: f"{seconds:.2f} ({seconds / best['llvm-symbolizer'][0]:.2f})"
        for name, (seconds, _) in best.items()
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            f"Seconds for {SITES:,} sites, and the ratio to llvm-symbolizer's",
            {series: measure(series, Path(scratch)) for series in KERNELS},
        )
