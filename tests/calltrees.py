"""Call trees whose figures are known, and the function_graph text that describes them."""

from __future__ import annotations

import itertools
from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Frame:
    """A call is built from its self time, which the program has to work back to."""

    name: str
    own: int = 0
    children: list[Frame] = field(default_factory=list)
    inline: bool = False
    lost: bool = False  # its exit
    irq: bool = False
    args: str = ""
    retval: int | None = None
    line: str = ""

    @property
    def label(self):
        return self.name + " (inline)" * self.inline

    @property
    def total(self):
        return sum(frame.own for _, frame in walk([self]))

    @property
    def whole(self):
        return not self.lost and (not self.inline or all(child.whole for child in self.children))


def call(name, own, *children, **details):
    return Frame(name, own, list(children), **details)


def inline(name, *children, **details):
    return Frame(name, 0, list(children), inline=True, **details)


def lost(name, *children):
    return Frame(name, 0, list(children), lost=True)


def walk(frames, above=()):
    """Yields each frame with its path, a tuple of the frames from the root to it."""
    for frame in frames:
        yield (*above, frame), frame
        yield from walk(frame.children, (*above, frame))


def self_times(roots):
    """By the labels of a path."""
    times = Counter()
    for path, frame in walk(roots):
        times[tuple(each.label for each in path)] += frame.own
    return +times


def _lines(frame, depth, now, irq):
    """Yields (time, irq, duration, body). A call spends its own time after its callees."""
    irq |= frame.irq
    indent, start = "  " * depth, now
    result = "" if frame.retval is None else f" ret={frame.retval}"
    place = f" {frame.line}" if frame.line else ""
    if not frame.children and not frame.lost:
        comment = f" /*{result}{place} */" if result or place else ""
        yield now, irq, frame.own, f"{indent}{frame.name}({frame.args});{comment}"
        return
    mark = " (inline)" * frame.inline
    comment = f" /*{mark}{place} */" if mark or place else ""
    yield now, irq, None, f"{indent}{frame.name}({frame.args}) {{{comment}"
    for child in frame.children:
        yield from _lines(child, depth + 1, now, irq)
        now += child.total
    if not frame.lost:
        duration = None if frame.inline else frame.total
        yield start + frame.total, irq, duration, f"{indent}}} /* {frame.name}{mark}{result} */"


def as_text(tasks, times=False, durations=True):
    """`tasks` maps (comm, tid) to roots. Each task has a CPU, and their lines alternate."""

    def of_task(cpu, task, roots):
        now = 10**9
        for root in roots:
            for time, irq, duration, body in _lines(root, 0, now, False):
                line = f"{time // 10**9:5}.{time // 1000 % 10**6:06} |  " if times else ""
                line += f" {cpu}) {task[0] + '-' + str(task[1]):^14} |  "
                line += "d.h1. | " if irq else "..... | "
                if durations:
                    shown = "" if duration is None else f"{duration / 1000:.3f} us"
                    line += f"  {shown:12}|  "
                yield time, line + body + "\n"
            now += root.total + 5000

    streams = [of_task(cpu, *item) for cpu, item in enumerate(tasks.items())]
    lines = [line for turn in itertools.zip_longest(*streams) for line in turn if line]
    if times:
        lines.sort(key=lambda line: line[0])
    return "# tracer: function_graph\n#\n" + "".join(line for _, line in lines)


def random_frame(random, depth, may_lose=True):
    """Few names, so that recursion and shared paths are common."""
    name = random.choice("abcde")
    count = random.choice((0, 1, 2, 3)) if depth else 0
    kind = random.random()
    if count and kind < 0.1 and may_lose:
        return lost(name, *(random_frame(random, depth - 1, False) for _ in range(count)))
    children = [random_frame(random, depth - 1, may_lose) for _ in range(count)]
    if children and random.random() < 0.4:
        beneath = inline(random.choice("aij"), *children[:2])
        children[:2] = [inline("k", beneath) if random.random() < 0.3 else beneath]
    elif random.random() < 0.1:
        children.append(call("tick", random.randint(1, 900), irq=True))
    return call(name, random.randint(1, 3000), *children)


def example():
    """Recursion, inline frames, an interrupt, an error and a lost exit: 100 us in all."""
    return {
        ("cat", 41): [
            call(
                "vfs_read",
                4000,
                inline(
                    "new_sync_read",
                    call(
                        "lookup",
                        6000,
                        call(
                            "lookup",
                            10000,
                            call("copy", 20000, line="lookup.c:9"),
                            line="lookup.c:7",
                        ),
                        call("tick", 5000, irq=True),
                        line="read.c:12",
                    ),
                    call("copy", 15000, line="read.c:14"),
                    line="read.c:30",
                ),
                args="count=64",
                retval=64,
            ),
        ],
        ("sh", 7): [
            call(
                "vfs_read",
                2000,
                lost("lookup", call("lookup", 8000)),
                call("copy", 30000, retval=-14),
                args="count=1",
                retval=-14,
            ),
        ],
    }
