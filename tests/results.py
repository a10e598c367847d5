"""Reads reports and exports back. Each `*_self_times` gives nanoseconds by path of labels."""

import gzip
import json
import re
from collections import Counter, defaultdict
from decimal import Decimal
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"


def folded_self_times(text):
    times = Counter()
    for line in text.splitlines():
        stack, weight = line.rsplit(" ", 1)
        times[tuple(stack.split(";"))] += int(weight)
    return times


def jsonl_self_times(text):
    frames = {frame["id"]: frame for frame in map(json.loads, text.splitlines())}

    def path(frame):
        label = frame["function"] + ("" if frame["frame"] == "call" else f" ({frame['frame']})")
        return (*(path(frames[frame["parent"]]) if "parent" in frame else ()), label)

    times = Counter()
    for frame in frames.values():
        times[path(frame)] += frame.get("self_ns", 0)
    return +times


def chrome_self_times(text):
    """Also insists that each thread's slices nest, and that its time never goes back."""
    times, stacks, clocks = Counter(), defaultdict(list), Counter()
    for event in json.loads(text, parse_float=Decimal)["traceEvents"]:
        if event["ph"] not in "BE":
            continue
        thread, now = (event["pid"], event["tid"]), int(event["ts"] * 1000)
        stack = stacks[thread]
        assert now >= clocks[thread]
        clocks[thread] = now
        if event["ph"] == "B":
            stack.append({"name": event["name"], "start": now, "beneath": 0})
            continue
        path, frame = tuple(each["name"] for each in stack), stack.pop()
        assert frame["name"] == event["name"]
        arguments = event.get("args", {})
        total = arguments.get("duration_ns", now - frame["start"])
        if event["cat"] in ("inline", "untraced") or "incomplete" in arguments:
            total = frame["beneath"]
        times[path] += total - frame["beneath"]
        if stack:
            stack[-1]["beneath"] += total
    assert not any(stacks.values())
    return +times


def flamegraph_self_times(text):
    """Also insists that each box lies on its parent, and is drawn as wide as it weighs."""
    times, stack = Counter(), []
    boxes = ElementTree.fromstring(text).find(f"{SVG}g[@id='boxes']")
    whole = int(boxes[0].get("data-weight"))
    for box in boxes[1:]:
        row, start, weight = (int(box.get(f"data-{key}")) for key in ("row", "start", "weight"))
        rect = box.find(f"{SVG}rect")
        assert abs(float(rect.get("width")) - 1180 * weight / whole) < 0.01
        assert abs(float(rect.get("x")) - 10 - 1180 * start / whole) < 0.01
        del stack[row - 1 :]
        path, low, high = stack[-1] if stack else ((), 0, whole)
        assert low <= start and start + weight <= high
        if path:
            times[path] -= weight
        path += (box.find(f"{SVG}title").text.split("\n")[0],)
        times[path] += weight
        stack.append((path, start, start + weight))
    assert min(times.values(), default=0) >= 0
    return +times


def _varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        shift, at = shift + 7, at + 1
    return value | data[at] << shift, at + 1


def _packed(data):
    at = 0
    while at < len(data):
        value, at = _varint(data, at)
        yield value


def _message(data):
    """The values of each field of a protocol buffer, by its number."""
    fields, at = defaultdict(list), 0
    while at < len(data):
        key, at = _varint(data, at)
        value, at = _varint(data, at)
        assert key & 7 in (0, 2)
        if key & 7:
            value, at = data[at : at + value], at + value
        fields[key >> 3].append(value)
    return fields


def pprof_samples(data):
    """Yields (locations from the root, values, tags). A location lists (name, line), host first."""
    profile = _message(gzip.decompress(data))
    strings = [string.decode() for string in profile[6]]
    assert strings[0] == ""
    names = {each[1][0]: strings[each[2][0]] for each in map(_message, profile[5])}
    locations = {
        each[1][0]: [(names[line[1][0]], sum(line[2])) for line in map(_message, each[4][::-1])]
        for each in map(_message, profile[4])
    }
    for sample in map(_message, profile[2]):
        tags = {strings[tag[1][0]]: strings[tag[2][0]] for tag in map(_message, sample[3])}
        stack = [locations[number] for number in _packed(sample[1][0])]
        yield stack[::-1], list(_packed(sample[2][0])), tags


def pprof_self_times(data):
    times = Counter()
    for stack, values, _ in pprof_samples(data):
        times[
            tuple(
                name + " (inline)" * (index > 0 and not name.endswith(" (untraced)"))
                for location in stack
                for index, (name, _) in enumerate(location)
            )
        ] += values[0]
    return +times


def report_entries(text):
    """Maps what follows an entry's figures to those figures and to its lines of chains."""
    entries = {}
    figures = 2 if " Incomplete " in text else 1
    for line in text.splitlines():
        entry = re.fullmatch(rf" +([\d.]+)% +([\d.]+)%((?: +\d+){{{figures}}}) +(.*)", line)
        if entry:
            lines = []
            entries[entry[4]] = (entry[1], entry[2], *map(int, entry[3].split())), lines
        elif not line.startswith("#"):
            lines.append(line)
    return entries


def _tree_chains(lines, total):
    times, stack, last = Counter(), [], None
    for line in lines:
        branch = re.fullmatch(r"([ |]*)--(\d+)--(.*)", line)
        name = line.lstrip(" |-")
        if branch:
            while stack and stack[-1][0] >= len(branch[1]):
                stack.pop()
            column, name, weight = len(branch[1]), branch[3], int(branch[2])
            above = stack[-1][1] if stack else ()
        elif not name:
            continue
        elif last:
            column, above, weight = stack.pop()
        else:
            column, above, weight = 0, (), total
        last = (*above, name)
        times[above] -= weight
        times[last] += weight
        stack.append((column, last, weight))
    del times[()]
    assert min(times.values(), default=0) >= 0
    return +times


def report_chains(lines, mode, total=None):
    """The weight of each chain of an entry, from `-g MODE,0,period`."""
    if mode in ("graph", "fractal"):
        return _tree_chains(lines, total)
    if mode == "folded":
        chains = [line.split(" ", 1) for line in lines]
        pairs = [(weight, chain.split(";")) for weight, chain in chains]
    else:
        blocks = [block.strip().split("\n") for block in "\n".join(lines).split("\n\n") if block]
        pairs = [(block[0], [name.strip() for name in block[1:]]) for block in blocks]
    chains = Counter({tuple(chain): int(weight) for weight, chain in pairs})
    assert len(chains) == len(pairs)
    return chains


def histogram(text):
    """The counts of the buckets that are not empty."""
    rows = re.findall(r"(?m)^  (.*?) \| +(\d+) \|", text)
    return {" ".join(bounds.split()): int(count) for bounds, count in rows if count != "0"}


def assert_is_text(data):
    """Valid UTF-8, with no control character but the newline."""
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", data.decode())
