"""Reads function_graph text into call trees, sharing no code with the product."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field

LINE = re.compile(
    r"(?:(?P<time> *\d+\.\d{6}) \|  )?"
    r" +(?P<cpu>\d+)\) "
    r"(?: *(?P<comm>.{1,7}?)-(?P<tid>\d+) * \| )?"
    r"(?: (?P<flags>[\w.]{5}) \| )?"
    r"(?:(?:[ +!#*@$] (?P<us>[\d.]+) us +| {14})\|  )?"
    r"(?P<indent> *)(?P<body>\S.*)"
)
BANNER = re.compile(r" +(\d+)\) +.*-(\d+) +=> +.*-(\d+) *")
CALL = re.compile(r"(?P<name>[^(]+)\((?P<args>.*)\)(?P<end> \{|;)(?: /\* (?P<comment>.*) \*/)?")
TOTALS = re.compile(
    r"bpfgraph: (?P<calls>\d+) calls(?:, (?P<unfinished>\d+) unfinished)?; "
    r"lost: (?P<ring_full>\d+) ring full, (?P<no_slot>\d+) no slot, (?P<too_deep>\d+) too deep, "
    r"(?P<no_exit>\d+) no exit, "
    r"(?:at most (?P<guard>\d+)|an unknown number) to the recursion guard"
)


@dataclass
class Node:
    name: str
    args: str = ""
    comment: str = ""  # of the opener or leaf
    closing: str = ""  # of the closer or leaf
    us: float | None = None
    opened: dict = field(default_factory=dict)  # the columns of its first line
    closed: dict | None = None  # and of its last
    parent: "Node | None" = field(default=None, repr=False)
    children: list = field(default_factory=list)

    @property
    def virtual(self):
        return "(inline)" in self.comment or "(untraced)" in self.comment

    @property
    def caller(self):
        """The nearest real call above."""
        node = self.parent
        while node and node.virtual:
            node = node.parent
        return node

    @property
    def ret(self):
        match = re.search(r"ret=(\S+)", self.closing)
        return match and match[1]

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()

    def shape(self):
        return (self.name, tuple(child.shape() for child in self.children))

    def path(self):
        return (self.parent.path() if self.parent else ()) + (self.name,)


class Graph:
    """With `whole`, insists that every line is understood and every brace is matched."""

    def __init__(self, text, *, whole=True, one_stack=False):
        self.roots, self.notes, self.lost_events = [], [], 0
        self.whole = whole
        stacks, on_cpu = {}, {}
        for line in text.splitlines():
            if not line.strip() or line.startswith(("#", " ---")):
                continue
            if match := re.fullmatch(r"CPU:\d+ \[LOST (\d+ )?EVENTS\]", line):
                self.lost_events += int(match[1] or 1)
            elif match := BANNER.fullmatch(line):
                cpu, old, new = match.groups()
                if stacks.get(("cpu", cpu)):
                    stacks[old] = stacks.pop(("cpu", cpu))
                on_cpu[cpu] = new
            elif match := LINE.fullmatch(line):
                task = match["tid"] or on_cpu.get(match["cpu"], ("cpu", match["cpu"]))
                key = None if one_stack else (task, match["cpu"]) if task == "0" else task
                if whole and not match["tid"] and not stacks.get(key):
                    self._follow_migration(stacks, key, match)
                self._take(match.groupdict(), stacks.setdefault(key, []), line)
            else:
                assert not whole, f"not function_graph text: {line!r}"
        assert not whole or not any(stacks.values()), "frames were left open"

    @staticmethod
    def _follow_migration(stacks, key, line):
        """No banner names a CPU's first task, so only the indent shows that it came in mid-call."""
        frames = len(line["indent"]) // 2 + line["body"].startswith("}")
        fitting = [
            other
            for other, stack in stacks.items()
            if len(stack) == frames > 0 and tuple in (type(key), type(other))
        ]
        if len(fitting) == 1:
            stacks[key] = stacks.pop(fitting[0])

    def _take(self, columns, stack, line):
        body, depth = columns["body"], len(columns["indent"]) // 2
        if body.startswith("/*"):
            self.notes.append(body[3:-3])
            return
        if body.startswith("}"):
            assert not self.whole or depth == len(stack) - 1, f"unbalanced: {line!r}"
            if stack:
                node = stack.pop()
                assert not self.whole or body == "}" or body.startswith(f"}} /* {node.name}"), line
                self._close(node, columns, body[5:-3])
            return
        call = CALL.fullmatch(body)
        assert call, line
        assert not self.whole or depth == len(stack), f"unbalanced: {line!r}"
        node = Node(call["name"], call["args"], call["comment"] or "", opened=columns)
        node.parent = stack[-1] if stack else None
        (stack[-1].children if stack else self.roots).append(node)
        if call["end"] == ";":
            self._close(node, columns, node.comment)
        else:
            stack.append(node)

    @staticmethod
    def _close(node, columns, comment):
        node.closed, node.closing = columns, comment
        node.us = float(columns["us"]) if columns["us"] else None

    def nodes(self, name=None):
        return [n for root in self.roots for n in root.walk() if name in (None, n.name)]

    def counts(self):
        return Counter(node.name for node in self.nodes() if not node.virtual)


def totals(log):
    """The closing line's figures."""
    match = TOTALS.search(log)
    assert match, log
    figures = {name: int(value or 0) for name, value in match.groupdict().items()}
    return figures if match["guard"] else {**figures, "guard": math.inf}


def losses(log):
    """Everything in the closing line that was certainly lost."""
    figures = totals(log)
    return sum(figures[cause] for cause in ("ring_full", "no_slot", "too_deep", "no_exit"))
