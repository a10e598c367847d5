"""profile, on graphs whose figures are known."""

import json
import math
from collections import defaultdict
from random import Random

import pytest

from calltrees import as_text, call, example, random_frame, walk


def profile(bpfgraph, text, *options):
    rows = json.loads(bpfgraph("profile", "-i", "-", "--json", *options, stdin=text).stdout)
    return {row["function"] + " (inline)" * (row["frame"] == "inline"): row for row in rows}


def figures(rows, *keys):
    return {name: tuple(row[key] for key in keys) for name, row in rows.items()}


def test_figures_of_the_example(bpfgraph):
    rows = profile(bpfgraph, as_text(example()))
    keys = "count", "total_ns", "self_ns", "avg_ns", "max_ns", "errors", "incomplete"
    assert figures(rows, *keys) == {
        "vfs_read": (2, 100000, 6000, 50000, 60000, 1, 0),
        "copy": (3, 65000, 65000, 21667, 30000, 1, 0),
        "new_sync_read (inline)": (1, 56000, 0, 56000, 56000, None, 0),
        # 41 us with 30 us inside it, and 8 us inside the call that lost its exit.
        "lookup": (3, 49000, 24000, 26333, 41000, 0, 1),
        "tick": (1, 5000, 5000, 5000, 5000, 0, 0),
    }


def test_table(bpfgraph):
    lines = bpfgraph("profile", "-i", "-", stdin=as_text(example())).stdout.splitlines()
    assert lines[0] == (
        "# Total (us)  Self (us)   Avg (us)   p50 (us)   p99 (us)   Max (us)      Count"
        "     Errors Incomplete   Function"
    )
    assert lines[3] == (
        "      56.000      0.000     56.000     56.000     56.000     56.000          1"
        "          -          0   new_sync_read (inline)"
    )
    assert lines[-1] == "# 9 calls; left out: 1 incomplete call"


@pytest.mark.parametrize(
    "key, first_two",
    [
        ("total", ["vfs_read", "copy"]),
        ("self", ["copy", "lookup"]),
        ("avg", ["new_sync_read (inline)", "vfs_read"]),
        ("max", ["vfs_read", "new_sync_read (inline)"]),
        ("count", ["copy", "lookup"]),
        ("name", ["copy", "lookup"]),
    ],
)
def test_sort(bpfgraph, key, first_two):
    assert list(profile(bpfgraph, as_text(example()), "-s", key))[:2] == first_two


@pytest.mark.parametrize("seed", range(8))
def test_random_graphs(bpfgraph, seed):
    random = Random(seed)
    tasks = {("t", tid): [random_frame(random, 5) for _ in range(6)] for tid in (3, 4, 5)}
    expected, durations = defaultdict(lambda: [0, 0, 0, 0]), defaultdict(list)
    for path, frame in walk(sum(tasks.values(), [])):
        row = expected[frame.label]
        row[0 if frame.whole else 3] += 1
        row[2] += frame.own
        if frame.whole:
            durations[frame.label].append(frame.total)
            if not any(outer.whole and outer.label == frame.label for outer in path[:-1]):
                row[1] += frame.total
    rows = profile(bpfgraph, as_text(tasks))
    assert figures(rows, "count", "total_ns", "self_ns", "incomplete") == {
        name: tuple(row) for name, row in expected.items()
    }
    for name, values in durations.items():
        assert rows[name]["max_ns"] == max(values)
        for percent in (50, 99):
            exact = sorted(values)[math.ceil(len(values) * percent / 100) - 1]
            assert rows[name][f"p{percent}_ns"] == pytest.approx(exact, rel=0.01)


def test_text_that_starts_in_mid_stack(bpfgraph):
    text = (
        " 0)   1.000 us    |      walk();\n"
        " 0)   2.000 us    |      read();\n"
        " 0)   7.000 us    |    } /* walk */\n"
        " 0)   9.000 us    |  } /* read */\n"
    )
    assert figures(profile(bpfgraph, text), "count", "total_ns", "self_ns") == {
        "read": (2, 9000, 4000),
        "walk": (2, 7000, 5000),
    }
    assert bpfgraph("export", "-i", "-", "-f", "folded", stdin=text).stdout == (
        "read 2000\nread;walk 4000\nread;walk;read 2000\nread;walk;walk 1000\n"
    )
    events = json.loads(bpfgraph("export", "-i", "-", "-f", "chrome", stdin=text).stdout)
    assert [(e["name"], e["dur"]) for e in events["traceEvents"] if e["ph"] == "X"] == [
        ("walk", 7),
        ("read", 9),
    ]


def test_lost_events_are_shown(bpfgraph):
    leaf = " 0)   1.000 us    |  f();\n"
    text = f"{leaf}CPU:0 [LOST 12 EVENTS]\n{leaf}"
    for command in ("profile", "report"):
        assert "12 lost events" in bpfgraph(command, "-i", "-", stdin=text).stdout
        uncounted = text.replace("12 ", "")
        assert "gap of unknown size" in bpfgraph(command, "-i", "-", stdin=uncounted).stdout
    lines = bpfgraph("export", "-i", "-", "-f", "jsonl", stdin=text).stdout.splitlines()
    assert [json.loads(line).get("lost_events") for line in lines] == [None, 12]
    assert "lost 12 events" in bpfgraph("export", "-i", "-", "-f", "chrome", stdin=text).stdout


def test_without_durations_there_are_only_counts(bpfgraph):
    text = as_text({("t", 3): [call("a", 1, call("b", 1), call("b", 1))]}, durations=False)
    assert figures(profile(bpfgraph, text), "count", "avg_ns") == {"b": (2, None), "a": (1, None)}
    result = bpfgraph("export", "-i", "-", "-f", "folded", stdin=text)
    assert result.stdout == "a 1\na;b 2\n" and "numbers of calls" in result.stderr


def test_callees_that_seem_to_outlast_their_caller(bpfgraph):
    text = (
        " 0)               |  a() {\n"
        " 0)   0.600 us    |    b();\n"
        " 0) $ 1234567 us  |    c();\n"
        " 0) $ 1234567 us  |  }\n"
    )
    assert figures(profile(bpfgraph, text), "self_ns", "max_ns")["a"] == (0, 1234567000)
