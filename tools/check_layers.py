#!/usr/bin/python3
"""Check the includes of bpf/ and user/ against the layers that ARCHITECTURE.md describes.

    tools/check_layers.py [ROOT]

Prints FILE:LINE: and the reason for each include that breaks a rule, and exits 1 if any does.
"""

from __future__ import annotations

import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

# A folder of user/ may include itself and the folders of earlier rows.
ROWS = [
    ("base",),
    ("arch",),
    ("model",),
    ("symbols", "container", "filter"),
    ("stack", "kernel", "expression"),
    ("plan", "analysis"),
    ("collect", "recording", "fgraph_text", "output"),
    ("live", "tui", "monitor"),
    ("pipeline",),
    ("cli",),
    ("cmd",),
]
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}

# The static build's stand-ins for commands.
PART_OF = {"static": "cmd"}

# All that user/ may see of bpf/, and who may.
ABI = "bpf/abi.h"
SKELETON = ".skel.h"
ABI_USERS = ("kernel", "plan", "collect", "live")

# All that bpf/ may see of user/.
SHARED = (
    "user/model/limits.h",
    "user/model/fetch.h",
    "user/model/buckets.h",
    "user/model/machine.h",
    "user/model/evaluator.h",
    "user/filter/rule.h",
)

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


@dataclass(frozen=True)
class Include:
    """Paths count from the root of the tree. A skeleton, which is generated, has only its name."""

    file: str
    line: int
    target: str

    def fault(self, reason: str) -> str:
        return f"{self.file}:{self.line}: {reason}"


Graph = dict[str, list[Include]]


def folder_of(path: str) -> str:
    """The folder directly under user/, or "" for a file that is in none."""
    parts = path.split("/")
    return PART_OF.get(parts[1], parts[1]) if parts[0] == "user" and len(parts) > 2 else ""


def module_of(path: str) -> str:
    return os.path.splitext(path)[0]


def resolve(file: str, quoted: bool, name: str, files: set[str], arches: list[str]) -> list[str]:
    """What `name` may mean, by the Makefile's include path: nothing if it is a system header."""
    if name.endswith(SKELETON):
        return [name]
    side = file.split("/")[0]
    own = [os.path.dirname(file)] if quoted else []
    processors = [arch for arch in arches if arch.startswith(side)]
    for folders in own, ["user"], processors, ["bpf"]:
        paths = [os.path.normpath(f"{folder}/{name}") for folder in folders]
        if found := [path for path in paths if path in files]:
            return found
    return []


def read_includes(root: Path) -> Graph:
    files = {
        str(path.relative_to(root))
        for side in ("bpf", "user")
        for path in root.glob(f"{side}/**/*.[ch]")
    }
    arches = sorted({os.path.dirname(file) for file in files if re.match(r"\w+/arch/.*/", file)})
    return {
        file: [
            Include(file, number, target)
            for number, line in enumerate((root / file).read_text("utf-8").split("\n"), 1)
            if (match := INCLUDE.match(line))
            for target in resolve(file, match[1] == '"', match[2], files, arches)
        ]
        for file in sorted(files)
    }


def find_route(
    start: str, successors: Callable[[str], list[str]], is_goal: Callable[[str], bool]
) -> list[str]:
    """The shortest route from `start` to a goal, with both ends, or an empty list."""
    routes, seen = deque([[start]]), {start}
    while routes:
        route = routes.popleft()
        if is_goal(route[-1]):
            return route
        for successor in successors(route[-1]):
            if successor not in seen:
                seen.add(successor)
                routes.append([*route, successor])
    return []


def check_rows(graph: Graph) -> Iterator[str]:
    for file, includes in graph.items():
        if not file.startswith("user/"):
            continue
        folder = folder_of(file)
        if folder not in ROW_OF:
            yield f"{file}:1: user/{folder} has no row; give it one in tools/check_layers.py"
            continue
        for include in includes:
            other = folder_of(include.target)
            if other != folder and ROW_OF.get(other, -1) >= ROW_OF[folder]:
                yield include.fault(
                    f"{folder} (row {ROW_OF[folder]}) includes {other} (row {ROW_OF[other]}); "
                    "only earlier rows are allowed"
                )


def may_see(file: str, header: str) -> bool:
    """The rule for what crosses between bpf/ and user/."""
    if file.startswith("bpf/"):
        return header.startswith("bpf/") or header in SHARED
    if header == ABI or header.endswith(SKELETON):
        return folder_of(file) in ABI_USERS
    return header.startswith("user/")


def check_boundary(graph: Graph) -> Iterator[str]:
    def targets(file: str) -> list[str]:
        return [include.target for include in graph.get(file, [])]

    for file, includes in graph.items():
        for include in includes:
            route = find_route(include.target, targets, lambda header: not may_see(file, header))
            if not route:
                continue
            if file.startswith("bpf/"):
                rule = f"of user/, bpf/ may see only {', '.join(SHARED)}"
            else:
                rule = f"only {', '.join(ABI_USERS)} may see bpf/, and only {ABI} and skeletons"
            yield include.fault(f"sees {' -> '.join(route)}; {rule}")


def check_cycles(graph: Graph) -> Iterator[str]:
    """Names every include that lies on a cycle, as any of them may be the wrong one."""
    crossings = [
        include
        for includes in graph.values()
        for include in includes
        if module_of(include.file) != module_of(include.target)
    ]
    uses: dict[str, list[str]] = {}
    for include in crossings:
        uses.setdefault(module_of(include.file), []).append(module_of(include.target))
    for include in crossings:
        module = module_of(include.file)
        route = find_route(
            module_of(include.target), lambda user: uses.get(user, []), lambda used: used == module
        )
        if route:
            yield include.fault(f"cycle of modules: {' -> '.join([module, *route])}")


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    graph = read_includes(root)
    if not graph:
        sys.exit(f"{root}: no C files under bpf/ or user/")
    faults = [*check_rows(graph), *check_boundary(graph), *check_cycles(graph)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
