"""Time profile, report and the browser's first screen on a long recording, beside plain replay."""

from __future__ import annotations

import os
import pty
import subprocess
import tempfile
import time
from pathlib import Path

from guest import BUILD

CALLS = 10_000_000
ROUNDS = 5
REPLAY, BROWSER = "trace", "report --tui"
COMMANDS = (
    REPLAY,
    "profile",
    "latency -T work_level3_*",
    "report",
    BROWSER,
    "export --format flamegraph",
    "export --format pprof",
)


def measure(command: str, recording: Path, calls: int) -> tuple[float, float]:
    """Return the seconds until the result, or the browser's first row, and the peak MB."""
    keyboard, terminal = pty.openpty()
    start = time.monotonic()
    # A child of ours would start with our own peak, so a small program stands in between.
    with subprocess.Popen(
        [
            "/usr/bin/time",
            "-f",
            "peak %M",
            "setsid",
            "--ctty",
            BUILD / "bpfgraph",
            *command.split(),
            "-i",
            recording,
        ],
        stdin=terminal,
        stdout=terminal if command == BROWSER else subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env={**os.environ, "TERM": "xterm"},
        text=True,
    ) as process:
        os.close(terminal)
        screen = b""
        while command == BROWSER and b"work_level0" not in screen:
            screen += os.read(keyboard, 65536)
        drawn = time.monotonic()
        os.write(keyboard, b"q")
        log = process.communicate()[1]
    taken = (drawn if command == BROWSER else time.monotonic()) - start
    os.close(keyboard)
    if process.returncode or ("-T" not in command and f" {calls} calls;" not in log):
        raise SystemExit(f"{command}: {log}")
    return taken, int(log.split("peak")[-1]) / 1024


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="bpfgraph-") as folder:
        short, long = Path(folder, "short.bpfg"), Path(folder, "long.bpfg")
        subprocess.run([BUILD / "tests/synthesize", str(CALLS // 10), short], check=True)
        subprocess.run([BUILD / "tests/synthesize", str(CALLS), long], check=True)
        # The commands take turns, so that a busy moment falls on all of them alike.
        rounds = [{each: measure(each, long, CALLS) for each in COMMANDS} for _ in range(ROUNDS)]
        best = {command: min(each[command] for each in rounds) for command in COMMANDS}
        print(f"| Command, on {CALLS:,} calls | Seconds | Of replay's | Peak MB | On a tenth |")
        print("|---|---:|---:|---:|---:|")
        for command, (seconds, peak) in best.items():
            _, short_peak = measure(command, short, CALLS // 10)
            print(
                f"| `{command}` | {seconds:.2f} | {seconds / best[REPLAY][0]:.2f} | {peak:.1f} "
                f"| {short_peak:.1f} |"
            )


if __name__ == "__main__":
    main()
