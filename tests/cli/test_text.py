"""Reading function_graph text."""

import gzip
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from graphtext import Graph, totals
from guest import BUILD

DATA = Path(__file__).parent.parent / "data"
SHARED = Path(__file__).parents[3] / "shared/captures"
KERNEL_TEXT = ["default.txt", "verbose.txt", "bare.txt", "perf-ftrace.txt", "version1.txt"]
ALL_TEXT = [*KERNEL_TEXT, "trace-cmd.txt"]


def records(text):
    """The lines that are neither headers, banners nor our marks for gaps."""
    return [
        line
        for line in text.splitlines()
        if line.strip() and not re.search(r"^#|^ -----|^[^|]* => |\((no exit|unfinished)\)", line)
    ]


def replay(bpfgraph, text, *options, status=0):
    return bpfgraph("-i", "-", *options, stdin=text, status=status)


@pytest.mark.parametrize("name", KERNEL_TEXT)
def test_text_replays_with_its_own_columns_and_values(bpfgraph, name):
    original, result = (DATA / name).read_text(), bpfgraph("-i", DATA / name)
    assert records(result.stdout) == records(original)
    assert "not understood" not in result.stderr
    assert result.stdout.count(" => ") == original.count(" => ")


def test_trace_cmd_report(bpfgraph):
    original = (DATA / "trace-cmd.txt").read_text()
    graph = Graph(bpfgraph("-i", DATA / "trace-cmd.txt").stdout)
    assert [node.name for node in graph.nodes()] == re.findall(r"\| +(\w+)\(\)", original)
    assert sorted(node.us for node in graph.nodes()) == sorted(
        map(float, re.findall(r"([\d.]+) us", original))
    )


def unexpand(text):
    return subprocess.check_output(["unexpand", "-a"], input=text, text=True)


VARIANTS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "quoted": lambda text: re.sub(r"(?m)^(?=.|\n)", "> ", text),
    "quoted twice": lambda text: "On Monday it printed:\n" + re.sub(r"(?m)^(?=.|\n)", ">> ", text),
    "shell prompt": lambda text: f"root@host:/sys/kernel/tracing# cat trace\n{text}^C\n",
    "tabs": unexpand,
    "trailing blanks": lambda text: text.replace("\n", " \t \n"),
    "no-break spaces": lambda text: text.replace("  ", "\xa0 "),
    "no final newline": str.rstrip,
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", ALL_TEXT)
def test_text_as_people_paste_it_gives_the_same_result(bpfgraph, name, variant):
    pasted = VARIANTS[variant]((DATA / name).read_text()).encode()
    result = bpfgraph("-i", "-", stdin=pasted, text=False)
    assert result.stdout.decode() == bpfgraph("-i", DATA / name).stdout


@pytest.mark.parametrize("name", ALL_TEXT)
def test_squeezed_text_is_read_by_its_braces(bpfgraph, name):
    result = replay(bpfgraph, re.sub(" +", " ", (DATA / name).read_text()))
    clean = bpfgraph("-i", DATA / name)
    assert "squeezed" in result.stderr
    assert [n.path() for n in Graph(result.stdout).nodes()] == [
        n.path() for n in Graph(clean.stdout).nodes()
    ]


MID_STACK = """\
 1)   0.500 us    |      leaf [some_module]();
 1)   2.000 us    |    } /* middle */
 1)               |    /* a comment: with (parentheses); */
CPU:1 [LOST 10 EVENTS]
 1)               |    opened() {
 1)   ==========> |
 1)   1.000 us    |      interrupt();
 1)   <========== |
 3) + 30.000 us   |    } /* opened */
 3) + 50.000 us   |  }
"""


def test_a_start_in_mid_stack_a_loss_an_interrupt_and_a_migration(bpfgraph):
    result = replay(bpfgraph, MID_STACK)
    assert records(result.stdout) == [line for line in MID_STACK.splitlines() if "====" not in line]
    assert totals(result.stderr) == dict(
        calls=5, unfinished=0, ring_full=5, no_slot=0, too_deep=0, no_exit=0, guard=0
    )
    assert "interrupt" not in replay(bpfgraph, MID_STACK, "--graph-opts", "noirqs").stdout


def test_banners_tell_tasks_apart_on_one_cpu(bpfgraph):
    rule = " " + "-" * 42
    text = (
        f" 0)               |  first() {{\n{rule}\n 0)    one-11     =>    two-22    \n{rule}\n\n"
        f" 0)               |  second() {{\n{rule}\n 0)    two-22     =>    one-11    \n{rule}\n\n"
        " 0)   7.000 us    |  }\n"
    )
    graph = Graph(replay(bpfgraph, text, "--graph-opts", "verbose").stdout)
    assert [(n.name, n.opened["tid"], n.us) for n in graph.roots] == [
        ("first", "11", 7.0),
        ("second", "22", None),
    ]


def test_a_named_closer_that_does_not_match_is_another_call(bpfgraph):
    result = replay(bpfgraph, " 0)               |  one() {\n 0)   7.000 us    |  } /* other */\n")
    assert (
        "} /* one (no exit) */" in result.stdout and "7.000 us    |  } /* other */" in result.stdout
    )
    assert totals(result.stderr)["no_exit"] == 1


def test_options_filter_text_as_they_filter_a_live_trace(bpfgraph):
    def shapes(*options):
        result = bpfgraph("-i", DATA / "verbose.txt", "--comm", "workloa", *options)
        return {root.shape() for root in Graph(result.stdout).roots}

    assert shapes("-G", "shmem_*") == {("shmem_file_read_iter", (("touch_atime", ()),))}
    assert shapes("--graph-opts", "depth=1") == {("vfs_read", ())}
    assert ("vfs_read", (("touch_atime", ()),)) in shapes("-G", "vfs_read", "-T", "touch_atime")
    assert ("vfs_read", (("rw_verify_area", ()),)) in shapes("-g", "shmem_*")
    (slow,) = shapes("--slower-than", "200ms")
    assert slow[1][1][0] == "pipe_read"
    assert (
        "no function in the trace matches 'nope'"
        in bpfgraph("-i", DATA / "verbose.txt", "-T", "nope").stderr
    )


def test_errors_in_text_with_return_values(bpfgraph):
    out = bpfgraph("-i", DATA / "version1.txt", "--errors=ENOENT").stdout
    assert Graph(out).roots and all(root.ret == "-ENOENT" for root in Graph(out).roots)
    assert "no return values" in bpfgraph("-i", DATA / "default.txt", "--errors", status=2).stderr


def test_lines_that_are_not_understood_are_counted_and_stay_text(bpfgraph):
    result = replay(bpfgraph, "\a\033]0;title\n 0)   1.000 us    |  f(\b);\nmore\n")
    assert "2 lines of 'standard input' were not understood; the first is line 1: ??]0;title" in (
        result.stderr
    )
    assert result.stdout.endswith("f(?);\n")


@pytest.mark.parametrize(
    "data, words",
    [
        (b"", "no call in it"),
        (b"# tracer: function_graph\n#\n", "no call in it"),
        (b"x" * 70000, "over 65536 bytes long"),
        (b" 0)   1.0 us |  " + b" " * 2048 + b"f();\n", "over 1024 levels deep"),
        (gzip.compress(b" 0)   1.0 us |  f();\n"), "zcat"),
        (" 0)   1.0 us |  f();\n".encode("utf-16"), "UTF-16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_the_reason(bpfgraph, data, words):
    assert words in bpfgraph("-i", "-", stdin=data, text=False, status=2).stderr.decode()


def test_the_input_is_never_overwritten(bpfgraph, tmp_path):
    path = tmp_path / "trace.txt"
    path.write_text(MID_STACK)
    assert "destroy" in bpfgraph("-i", path, "-o", path, status=2).stderr
    assert path.read_text() == MID_STACK


def test_a_pipe_that_goes_quiet_is_shown_at_once_and_ends_on_ctrl_c():
    with subprocess.Popen(
        [BUILD / "sanitized/bpfgraph", "-i", "-"], stdin=-1, stdout=-1, stderr=-3, text=True
    ) as process:
        process.stdin.write(" 0)               |  waiting_for_its_children_and_its_exit() {\n")
        process.stdin.flush()
        assert "waiting" in [process.stdout.readline() for _ in range(5)][-1]
        time.sleep(1)  # so that the signal finds it asleep in read()
        process.send_signal(signal.SIGINT)
        assert "(unfinished)" in process.stdout.readline() and process.wait() == 0


def others_captures():
    files = [*SHARED.glob("kernel/*.txt"), *SHARED.glob("public/*.txt")]
    files += [*SHARED.glob("tools/trace-cmd-*"), *SHARED.glob("tools/perf-ftrace-G-*")]
    return sorted(files) or [pytest.param(None, marks=pytest.mark.skip("no reference captures"))]


@pytest.mark.parametrize("path", others_captures(), ids=lambda path: path and path.name)
def test_reference_captures_lose_and_invent_no_call(bpfgraph, path):
    original, out = path.read_text(errors="replace"), bpfgraph("-i", path).stdout
    entry = re.compile(
        r"(?m)(?:\| +|entry: +func=)([\w.]+)(?: \[\w+\])?(?:\(.*\)(?: /\*.*\*/)?(?:;| \{)| depth)"
    )
    assert entry.findall(out) == entry.findall(original)
    closer = re.compile(r"(?m)us +\| +\}|funcgraph_exit: +func=")
    assert len(closer.findall(out)) == len(closer.findall(original))
    if path.parent.name == "kernel":
        assert records(out) == records(original)
