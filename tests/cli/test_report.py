"""report and export as text, on graphs whose figures are known."""

import json
import os
import re
import subprocess
from collections import Counter, defaultdict
from random import Random

import pytest

import results
from calltrees import as_text, call, example, random_frame, self_times
from guest import BUILD

MODES = ("graph", "fractal", "flat", "folded")
FORMATS = ("folded", "flamegraph", "chrome", "pprof", "jsonl")


def report(bpfgraph, text, *options):
    return results.report_entries(bpfgraph("report", "-i", "-", *options, stdin=text).stdout)


def export(bpfgraph, text, name, *options):
    data = text.encode(errors="surrogateescape")
    data = bpfgraph("export", "-i", "-", "--format", name, *options, stdin=data, text=False).stdout
    return data if name == "pprof" else data.decode()


def chains_of(bpfgraph, name, *options):
    return "\n".join(report(bpfgraph, as_text(example()), *options)[name][1])


def test_entries(bpfgraph):
    entries = report(bpfgraph, as_text(example()), "-g", "none")
    assert list(entries.items()) == [
        ("vfs_read", (("100.00", "6.00", 2, 0), [])),
        ("copy", (("65.00", "65.00", 3, 0), [])),
        ("new_sync_read (inline)", (("56.00", "0.00", 1, 0), [])),
        ("lookup", (("49.00", "24.00", 3, 1), [])),
        ("tick", (("5.00", "5.00", 1, 0), [])),
    ]
    by_self = report(bpfgraph, as_text(example()), "--no-children", "--percent-limit", "6")
    assert list(by_self) == ["copy", "lookup", "vfs_read"]


def test_graph(bpfgraph):
    assert (
        chains_of(bpfgraph, "vfs_read", "-g", "graph,6")
        == """\
            |
            ---vfs_read
               |
               |--56.00%--new_sync_read (inline)
               |          |
               |          |--41.00%--lookup
               |          |          |
               |          |           --30.00%--lookup
               |          |                     |
               |          |                      --20.00%--copy
               |          |
               |           --15.00%--copy
               |
               |--30.00%--copy
               |
                --8.00%--lookup
                          lookup
"""
    )


def test_fractal_is_relative_to_the_parent(bpfgraph):
    assert (
        chains_of(bpfgraph, "lookup", "-g", "fractal,50")
        == """\
            |
            ---lookup
               |
                --77.55%--lookup
                          |
                           --52.63%--copy
"""
    )


def test_flat_chains_are_whole(bpfgraph):
    assert (
        chains_of(bpfgraph, "new_sync_read (inline)", "-g", "flat,10")
        == """\
           20.00%
                new_sync_read (inline)
                lookup
                lookup
                copy

           15.00%
                new_sync_read (inline)
                copy

           10.00%
                new_sync_read (inline)
                lookup
                lookup
"""
    )


def test_callee_order_by_source_line(bpfgraph):
    assert chains_of(bpfgraph, "tick", "-g", "folded,callee,srcline") == (
        "5.00% tick;lookup read.c:12;new_sync_read (inline) read.c:30;vfs_read"
    )
    assert chains_of(bpfgraph, "copy", "-g", "folded,20,callee,count") == (
        "1 copy;vfs_read\n1 copy;lookup;lookup;new_sync_read (inline);vfs_read"
    )


def test_sort_by_task(bpfgraph):
    tasks = {("a", 3): [call("f", 10)], ("a", 4): [call("g", 30)], ("b", 5): [call("f", 60)]}

    def shares(keys):
        entries = report(bpfgraph, as_text(tasks), "--sort", keys)
        return {" ".join(name.split()): entry[0][0] for name, entry in entries.items()}

    assert shares("comm") == {"b": "60.00", "a": "40.00"}
    assert shares("tid") == {"5": "60.00", "4": "30.00", "3": "10.00"}
    assert shares("comm,function") == {"b f": "60.00", "a g": "30.00", "a f": "10.00"}


def expected_chains(times, order):
    """Each nanosecond counts once for each function on its path."""
    chains = defaultdict(Counter)
    for path, time in times.items():
        path = path if order == "caller" else path[::-1]
        for name in set(path):
            chains[name][path[path.index(name) :]] += time
    return chains


@pytest.mark.parametrize("seed", range(6))
def test_every_result_agrees_on_self_times(bpfgraph, seed):
    random = Random(seed)
    tasks = {("t", tid): [random_frame(random, 4) for _ in range(5)] for tid in (3, 4, 5)}
    roots = sum(tasks.values(), [])
    text, times = as_text(tasks, times=seed % 2), self_times(roots)
    total = sum(root.total for root in roots)

    rows = json.loads(bpfgraph("profile", "-i", "-", "--json", stdin=text).stdout)
    assert sum(row["self_ns"] for row in rows) == total
    for name in FORMATS:
        found = getattr(results, f"{name}_self_times")(export(bpfgraph, text, name))
        if name == "flamegraph":
            # It leaves out boxes of under a fiftieth of a pixel.
            assert max(((found - times) + (times - found)).values(), default=0) < total / 20000
        else:
            assert found == times, name
    for mode in MODES:
        for order in ("caller", "callee"):
            style = "-g", f"{mode},0,{order},period"
            entries = report(bpfgraph, text, *style)
            for name, chains in expected_chains(times, order).items():
                weight = sum(chains.values())
                found = results.report_chains(entries[name][1], mode, weight)
                assert (found or {(name,): weight}) == chains, (mode, order, name)
                assert entries[name][0][0] == f"{100 * weight / total:.2f}"
            whole = report(bpfgraph, text, *style, "--sort", "comm")["t"][1]
            assert results.report_chains(whole, mode) == {
                path if order == "caller" else path[::-1]: time for path, time in times.items()
            }


def test_jsonl(bpfgraph):
    lines = export(bpfgraph, as_text(example(), times=True), "jsonl").splitlines()
    frames = [json.loads(line) for line in lines]
    root = next(frame for frame in frames if frame["depth"] == 0 and frame["tid"] == 7)
    assert root == {
        "function": "vfs_read",
        "frame": "call",
        "id": root["id"],
        "depth": 0,
        "comm": "sh",
        "pid": 7,
        "tid": 7,
        "cpu": 1,
        "context": "task",
        "start_ns": 10**9,
        "args": "count=1",
        "duration_ns": 40000,
        "self_ns": 2000,
        "retval": "-14",
        "errno": 14,
    }
    assert [(f["function"], f["incomplete"]) for f in frames if "duration_ns" not in f] == [
        ("lookup", "no exit")
    ]
    assert [f["function"] for f in frames if f["context"] == "hardirq"] == ["tick"]
    assert {(f["file"], f["line"]) for f in frames if f["frame"] == "inline"} == {("read.c", 30)}


@pytest.mark.parametrize("times", (False, True))
def test_chrome(bpfgraph, times):
    result = bpfgraph("export", "-i", "-", "-f", "chrome", stdin=as_text(example(), times=times))
    events = json.loads(result.stdout)["traceEvents"]
    assert ("laid end to end" in result.stderr) != times
    assert {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"} == {
        41: "cat",
        7: "sh",
    }
    start = 10**6 * times
    assert [(e["ts"], e["args"]) for e in events if (e["name"], e["tid"]) == ("vfs_read", 41)] == [
        (start, {"args": "count=64"}),
        (start + 60, {"retval": "64"}),
    ]


def test_pprof_puts_inline_frames_in_their_hosts_location(bpfgraph):
    data = export(bpfgraph, as_text(example()), "pprof", "--per-task")
    samples = list(results.pprof_samples(data))
    stack = [[("vfs_read", 30), ("new_sync_read", 14)], [("copy", 0)]]
    assert (stack, [15000, 1, 0], {"comm": "cat", "tid": "41"}) in samples
    assert sum(values[2] for _, values, _ in samples) == 1


def test_deep_trees(bpfgraph):
    opening = ["f() {", "i() { /* (inline) */", "j() { /* (inline) */"] * 341
    closing = ["} /* j (inline) */", "} /* i (inline) */", "}"] * 341
    lines = [f" 0)               |  {'  ' * depth}{body}\n" for depth, body in enumerate(opening)]
    lines.append(f" 0)   1.000 us    |  {'  ' * len(opening)}leaf();\n")
    for number, body in enumerate(closing, 1):
        duration = "1.000 us" if body == "}" else ""
        lines.append(f" 0)   {duration:12}|  {'  ' * (len(closing) - number)}{body}\n")
    text = "".join(lines)
    path = ("f", "i (inline)", "j (inline)") * 341 + ("leaf",)
    for name in ("folded", "flamegraph", "pprof"):
        assert getattr(results, f"{name}_self_times")(export(bpfgraph, text, name)) == {path: 1000}
    for mode in ("graph", "flat"):
        lines = report(bpfgraph, text, "-g", f"{mode},callee,period")["leaf"][1]
        assert results.report_chains(lines, mode, 1000) == {path[::-1]: 1000}


def staircase(depth):
    """Each function calls the next, and has a microsecond of its own."""
    lines = [f" 0)               |  {'  ' * level}f{level}() {{\n" for level in range(depth)]
    lines += [
        f" 0)   {depth - level}.000 us |  {'  ' * level}}}\n" for level in reversed(range(depth))
    ]
    return "".join(lines)


@pytest.mark.parametrize("style", [*MODES, "graph,0,callee", "flat,0,callee"])
def test_chains_grow_no_faster_than_the_trace(bpfgraph, style):
    out = bpfgraph("report", "-i", "-", "-g", f"{style},period", stdin=staircase(700)).stdout
    assert len(out) < 5 << 20
    if not style.startswith(("flat", "folded")) or "callee" in style:
        frames = int(re.search(r"# Chains show (\d+) frames", out)[1])
        name, step = ("f699", -1) if "callee" in style else ("f0", 1)
        (_, lines), weight = results.report_entries(out)[name], 1000 if step < 0 else 700000
        chains = results.report_chains(lines, style.split(",")[0], weight)
        assert sum(chains.values()) == weight
        assert max(chains, key=len) == (*[f"f{n}" for n in range(700)][::step][:frames], "...")


@pytest.mark.parametrize("mode", MODES)
def test_max_stack_keeps_the_time_of_what_it_cuts(bpfgraph, mode):
    lines = report(bpfgraph, staircase(5), "-g", f"{mode},period", "--max-stack", 2)["f0"][1]
    assert results.report_chains(lines, mode, 5000) == {
        ("f0",): 1000,
        ("f0", "f1"): 1000,
        ("f0", "f1", "..."): 3000,
    }


def test_max_stack_gives_chains_of_any_size(bpfgraph):
    options = "--max-stack", 700, "--percent-limit", 100, "-g", "graph,0,period"
    lines = report(bpfgraph, staircase(700), *options)["f0"][1]
    assert len(results.report_chains(lines, "graph", 700000)) == 700


def test_many_tasks_with_many_paths_keep_their_figures(bpfgraph):
    """The paths are packed several times over, while every task is in a call."""
    random = Random(1)

    def tree(depth):
        names = random.sample(range(5), 4) if depth else ()
        return [call(f"f{name}", random.randint(1, 99), *tree(depth - 1)) for name in names]

    tasks = {("t", tid): [call("root", 1, *tree(5), *tree(3))] for tid in range(1, 131)}
    tasks["t", 1][0].own = 10**6
    text, times = as_text(tasks), {tid: self_times(roots) for (_, tid), roots in tasks.items()}
    assert results.folded_self_times(export(bpfgraph, text, "folded", "--per-task")) == {
        (f"t-{tid}", *path): time for tid in times for path, time in times[tid].items()
    }
    entries = report(bpfgraph, text, "--sort", "tid,function", "-g", "folded,5,period")
    entries = {" ".join(name.split()): entry for name, entry in entries.items()}
    total = sum(roots[0].total for roots in tasks.values())
    assert entries["1 root"][1] == ["1000000 root"]
    for (_, tid), (root,) in tasks.items():
        assert entries[f"{tid} root"][0][0] == f"{100 * root.total / total:.2f}"


def test_memory_by_task_is_a_small_multiple_of_the_recording(tmp_path):
    path = tmp_path / "tasks.bpfg"
    subprocess.run([BUILD / "tests/synthesize", "1000000", path, "1000"], check=True)

    def peak(*options):
        # A child's peak starts at its parent's, so the parent must be a small one.
        command = BUILD / "bpfgraph", "report", "-i", path, "-o", os.devnull, *options
        result = subprocess.run(["time", "-f", "%M", *command], capture_output=True, check=True)
        return 1024 * int(result.stderr.split()[-1])

    assert peak("--sort", "tid") - peak() < 10 * path.stat().st_size


def test_a_filter_that_keeps_nothing(bpfgraph):
    text = as_text(example())
    assert report(bpfgraph, text, "-G", "absent") == {}
    assert bpfgraph("profile", "-i", "-", "--json", "-G", "absent", stdin=text).stdout == "[\n]\n"
    for name in FORMATS:
        data = export(bpfgraph, text, name, "-G", "absent")
        assert getattr(results, f"{name}_self_times")(data) == {}


def test_title_stays_text(bpfgraph):
    svg = export(bpfgraph, as_text(example()), "flamegraph", "--title", '<script>&"\033]]>')
    title = results.ElementTree.fromstring(svg).find(f"{results.SVG}text[@id='title']")
    assert title.text == '<script>&"?]]>'


@pytest.mark.parametrize(
    "arguments, advice",
    [
        ("report", "give -i FILE"),
        ("report trace.txt", "put -i before it"),
        ("export -f folded", "give -i FILE"),
        ("export -i -", "needs --format: folded"),
        ("export -i - -f svg", "expected folded, flamegraph"),
        ("report -i - -g vfs_read", "the filter is --nograph-funcs"),
        ("report -i - -g graph,101", "a percentage"),
        ("report -i - --sort dso", "function, comm or tid"),
        ("report -i - --tui", "use --stdio"),
        ("report -i - --tui --tasks", "one or the other"),
        ("profile -i - -s p50", "total, self, avg"),
    ],
)
def test_bad_usage(bpfgraph, arguments, advice):
    result = bpfgraph(*arguments.split(), stdin=as_text(example()), status=2)
    assert advice in result.stderr and not result.stdout
