"""Inline chains as llvm-symbolizer gives them, to check ours against."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Frames = list[dict[str, Any]]


def llvm_frames(path: Path, addresses: Iterable[int]) -> list[Frames]:
    """For each address, its frames, innermost first."""
    answers = subprocess.check_output(
        ["llvm-symbolizer", f"--obj={path}", "--output-style=JSON"],
        input="".join(f"{address:#x}\n" for address in addresses),
        text=True,
    )
    return [json.loads(answer)["Symbol"] for answer in answers.splitlines()]


def without_parts(frames: Frames) -> Frames:
    """GCC describes a part that it split off and inlined again as called by the declaration."""
    return frames[:1] + [
        outer
        for inner, outer in zip(frames, frames[1:])
        if inner["FunctionName"] != outer["FunctionName"].split(".")[0]
        or outer["Line"] != inner["StartLine"]
    ]
