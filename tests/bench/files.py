"""Measure the size of a recording, and the speed and memory of replay, beside gzip -d and cat."""

from __future__ import annotations

import re
import subprocess
import tempfile
from pathlib import Path

from guest import BUILD, Guest

BPFGRAPH = str(BUILD / "bpfgraph")
MIXED_LOAD = (
    "workload tcp 300; workload opens /etc/ld.so.cache 1000; workload family; "
    "cp -r /etc /tmp/copy; tar c /tmp/copy | gzip | wc -c; rm -r /tmp/copy"
)
RUNS = 3


def measure(*argv: str | Path) -> tuple[float, int]:
    """The CPU seconds of the quickest run, with output discarded, and its peak memory in KB."""
    runs = []
    for _ in range(RUNS):
        log = subprocess.run(
            ["/usr/bin/time", "-f", "%U %S %M", *argv],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            check=True,
        ).stderr
        user, system, memory = log.split()[-3:]
        runs.append((max(float(user) + float(system), 0.01), int(memory)))
    return min(runs)


def real_load(folder: Path) -> None:
    with Guest("6.12") as guest:
        result = guest.run(f"bpfgraph record -m 256M -o r.bpfg -- bash -c '{MIXED_LOAD}'", 1800)
        recording = folder / "real.bpfg"
        recording.write_bytes((guest.share / "r.bpfg").read_bytes())
    calls = int(re.findall(r"(\d+) calls[;,].* 0 ring full", result.err)[0])
    print(
        f"A recording of {calls} calls of a mixed load, with every safe function traced, takes "
        f"{recording.stat().st_size / calls:.1f} bytes a call.\n"
    )

    text = folder / "real.txt"
    subprocess.run(
        [BPFGRAPH, "-i", recording, "--no-inline", "-o", text], check=True, capture_output=True
    )
    subprocess.run(["gzip", "--keep", text], check=True)
    size, lines = text.stat().st_size, text.read_bytes().count(b"\n")
    jobs: dict[str, list[str | Path]] = {
        "cat the text": ["cat", text],
        "gzip -d the text": ["gzip", "-dc", f"{text}.gz"],
        "print the recording as that text": [BPFGRAPH, "-i", recording, "--no-inline"],
        "read the text and print it again": [BPFGRAPH, "-i", text],
    }
    seconds = {name: measure(*argv)[0] for name, argv in jobs.items()}
    print("| Job | MB of text/s | Million lines/s | Time, of gzip -d's |\n|---|---:|---:|---:|")
    for name, taken in seconds.items():
        print(
            f"| {name} | {size / taken / 1e6:.0f} | {lines / taken / 1e6:.1f} "
            f"| {taken / seconds['gzip -d the text']:.2f} |"
        )


def scaling(folder: Path) -> None:
    figures: dict[str, list[tuple[float, int]]] = {"recording": [], "text": []}
    for calls in (1_000_000, 10_000_000):
        recording, text = folder / f"{calls}.bpfg", folder / f"{calls}.txt"
        subprocess.run(
            [BUILD / "tests/synthesize", str(calls), recording, str(calls // 100)], check=True
        )
        subprocess.run([BPFGRAPH, "-i", recording, "-o", text], check=True, capture_output=True)
        figures["recording"].append(measure(BPFGRAPH, "-i", recording))
        figures["text"].append(measure(BPFGRAPH, "-i", text))
    print("\n| Ten times the calls and tasks, as | Time | Peak memory |\n|---|---:|---:|")
    for name, (small, large) in figures.items():
        print(
            f"| {name} | {large[0] / small[0]:.1f} times "
            f"| {small[1] / 1024:.1f} MB, then {large[1] / 1024:.1f} MB |"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        real_load(Path(scratch))
        scaling(Path(scratch))
