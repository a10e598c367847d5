"""Reading function_graph text."""

import bz2
import gzip
import json
import lzma
import re
import shutil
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


LAYOUTS = DATA / "layouts"
CLEAN = (LAYOUTS / "clean.txt").read_text()
CLEAN_FOLDED = """\
vfs_read 2000
vfs_read;rw_verify_area 2000
vfs_read;rw_verify_area;security_file_permission 1000
vfs_read;shmem_file_read_iter 4000
"""


def folded(bpfgraph, text):
    return bpfgraph("export", "-i", "-", "--format", "folded", stdin=text)


def assert_reads_as_clean(bpfgraph, text):
    result = folded(bpfgraph, text)
    assert result.stdout == CLEAN_FOLDED
    assert len(result.stderr.splitlines()) == 1 and totals(result.stderr)["calls"] == 4


@pytest.mark.parametrize("path", sorted(LAYOUTS.iterdir()), ids=lambda path: path.name)
def test_every_layout_gives_the_same_stacks(bpfgraph, path):
    assert_reads_as_clean(bpfgraph, path.read_text())


def indented(text, margin, level):
    return re.sub(r"(?m)^(.*\|)  ( *)", lambda m: m[1] + margin + level * (len(m[2]) // 2), text)


@pytest.mark.parametrize(
    "margin, width", [(0, 1), (0, 2), (3, 2), (1, 3), (2, 3), (4, 4), (1, 4), (2, 8), (9, 8)]
)
def test_levels_may_have_any_width(bpfgraph, margin, width):
    assert_reads_as_clean(bpfgraph, indented(CLEAN, " " * margin, " " * width))
    for text in (MID_STACK, (DATA / "verbose.txt").read_text()):
        changed = folded(bpfgraph, indented(text, " " * margin, " " * width))
        assert changed.stdout == folded(bpfgraph, text).stdout


def test_a_line_between_two_levels_is_placed_by_its_braces(bpfgraph):
    result = folded(bpfgraph, CLEAN * 3 + CLEAN.replace("  security", " security"))
    assert result.stdout == re.sub(r"\d+", lambda m: str(4 * int(m[0])), CLEAN_FOLDED)
    assert "fits no level in 1 line, first in line 21" in result.stderr
    result = folded(bpfgraph, indented(CLEAN, "  ", "\t"))
    assert result.stdout == CLEAN_FOLDED


def test_text_with_a_level_filtered_out_keeps_its_depths(bpfgraph):
    text = CLEAN.replace(CLEAN.splitlines(True)[1], "")
    assert folded(bpfgraph, text).stdout == CLEAN_FOLDED.replace("rw_verify_area", "?")


LOG_PREFIXES = [
    "[   61.204120] ",
    "[   61.204120][    T1] ",
    "[Mon Mar  4 09:12:01 2024] ",
    "[  +0.000176] ",
    "[   61.204120 <    0.000176>] ",
    "<0>[   61.204120] ",
    "<0>",
    "kern  :emerg : [   61.204120] ",
    "2024-03-04T09:12:01,204120+00:00 ",
    "0,476,61204120,-;",
    "Mar 04 09:12:01 box kernel: ",
    "Mar  4 09:12:01 box kern.emerg kernel: [   61.204120] ",
    "2024-03-04T09:12:01.204120+01:00 box-1 kernel: [   61.204120] ",
    "[   61.204120] box kernel: ",
    "1709543521.204120 box kernel: ",
]


@pytest.mark.parametrize("prefix", LOG_PREFIXES)
def test_a_dump_in_the_kernels_log(bpfgraph, prefix):
    def logged(text):
        before = "BUG: unable to handle page fault\nRIP: 0010:f+0x1/0x2\nDumping ftrace buffer:\n"
        return "".join(prefix + line for line in (before + text + "}\n").splitlines(True))

    assert_reads_as_clean(bpfgraph, logged(CLEAN))
    verbose = (DATA / "verbose.txt").read_text()
    assert replay(bpfgraph, logged(verbose)).stdout == replay(bpfgraph, verbose).stdout
    assert "1 line of" in folded(bpfgraph, logged(CLEAN + " 0)   1.000 us    |  cut")).stderr


@pytest.mark.parametrize(
    "columns",
    [
        "inst:              cat-311   [000]    52.100000:",
        "   1.sh-311   [000] d..1.    52.100000: (+12)   ",
        "     cat-311     0-0x24    52.100000:",
        "     cat-311   [000]  52100000000:",
        "cat-311 52.100000:",
        "cat-311 [000]",
        "[000] 52.100000:",
        "",
    ],
)
def test_trace_cmds_columns(bpfgraph, columns):
    text = (LAYOUTS / "trace-cmd-time-only.txt").read_text()
    text = re.sub(r"(?m)^[\d.]+:", columns, text).replace("() {", "() /* <-caller */ {")
    assert_reads_as_clean(bpfgraph, text)
    if columns.startswith("inst"):
        lines = bpfgraph("export", "-i", "-", "-f", "jsonl", stdin=text).stdout.splitlines()
        assert {json.loads(line)["comm"] for line in lines} == {"cat"}


def test_trace_cmds_raw_times_are_hex(bpfgraph):
    text = (LAYOUTS / "trace-cmd-no-plugins.txt").read_text()
    text = re.sub(r"--> (\w+) \((\d)\)", r"func=\1 depth=\2", text)
    exit = r"<-- (\w+) \((\d)\) \(start: (\w+)  end: (\w+)\).*"
    assert_reads_as_clean(
        bpfgraph, re.sub(exit, r"func=\1 depth=\2 overrun=0 calltime=\3 rettime=\4", text)
    )


@pytest.mark.parametrize(
    "flags, context",
    [("d..h1.1", "hardirq"), (".NLs1..", "softirq"), ("..L.1.", "task"), ("d.h1.", "hardirq")],
)
def test_real_time_kernels_have_more_flags(bpfgraph, flags, context):
    for text in (
        f" 0)    cat-311     |  {flags} |   1.000 us    |  f();\n",
        f"cat-311  0{flags}  52.100000: funcgraph_entry:  1.000 us   |  f();\n",
    ):
        frame = json.loads(bpfgraph("export", "-i", "-", "-f", "jsonl", stdin=text).stdout)
        assert (frame["context"], frame["duration_ns"]) == (context, 1000)


def test_overwritten_events_are_lost_in_every_result(bpfgraph):
    def run(*command):
        return bpfgraph(*command, "-i", LAYOUTS / "overwritten.txt")

    assert totals(run().stderr)["ring_full"] == 1000
    assert "[LOST 2000 EVENTS]" in run().stdout
    assert totals(replay(bpfgraph, run().stdout).stderr)["ring_full"] == 1000
    for command in ("profile", "report", "report --tasks", "export -f flamegraph"):
        assert "2000 lost events" in run(*command.split()).stdout
    assert "lost 2000 events" in run("export", "-f", "chrome").stdout
    assert json.loads(run("export", "-f", "jsonl").stdout.splitlines()[0])["lost_events"] == 2000


@pytest.mark.parametrize(
    "before, after, left_out",
    [
        ("# entries-in-buffer/entries-written: 8/108   #P:2", "", "100 lost events"),
        ("# entries-in-buffer/entries-written: 8/8   #P:2", "", None),
        ("##### CPU 1 buffer started ####", "", "1 gap of unknown size"),
        ("#          MAY BE MISSING FUNCTION EVENTS", "", "1 gap of unknown size"),
        ("[LINE TOO BIG]", "", "1 lost event"),
        ("CPU:1 [LOST EVENTS]", "", "1 gap of unknown size"),
        ("inst: CPU:1 [12 EVENTS DROPPED]", "", "12 lost events"),
        ("CPU:1 [12 EVENTS DROPPED]", "CPU1: 20 events lost", "20 lost events"),
        (
            "",
            "CPU: 0\nentries: 8\noverrun: 5\ncommit overrun: 1\ndropped events: 2",
            "8 lost events",
        ),
        ("", " (Overruns: 3)\n (Overruns: 3)\n (Overruns: 5)", "5 lost calls"),
        ("** 57 printk messages dropped **", "", "1 gap of unknown size"),
        (
            "Mar 04 09:12:01 box systemd-journald[9]: Missed 3 kernel messages",
            "",
            "1 gap of unknown size",
        ),
        ("** 57 printk messages dropped **\nDumping ftrace buffer:", "", None),
    ],
)
def test_every_word_of_a_loss_counts_once(bpfgraph, before, after, left_out):
    result = bpfgraph("report", "-i", "-", stdin=f"{before}\n{CLEAN}{after}\n")
    summary = "# 9.000 us in 4 calls" + (f"; left out: {left_out}" if left_out else "")
    assert result.stdout.splitlines()[0] == summary
    assert "understood" not in result.stderr


def test_a_call_open_before_trace_cmd_drops_events_gets_nothing_from_after(bpfgraph):
    first, *rest = (LAYOUTS / "trace-cmd-rt-flags.txt").read_text().splitlines(True)[1:]
    text = first.replace("vfs_read", "other") + "CPU:0 [99 EVENTS DROPPED]\n" + "".join(rest)
    assert folded(bpfgraph, text).stdout == CLEAN_FOLDED.replace("vfs_read", "?")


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


def test_a_softirq_at_the_end_of_a_hardirq_is_a_softirq(bpfgraph):
    text = CLEAN.replace("vfs_read", "irq_exit_rcu").replace("rw_verify_area", "handle_softirqs")
    lines = bpfgraph("export", "-i", "-", "-f", "jsonl", stdin=text).stdout.splitlines()
    contexts = [json.loads(line)["context"] for line in lines]
    assert contexts == ["softirq", "softirq", "hardirq", "hardirq"]


def test_two_inline_frames_around_an_interrupt_replay_as_two(bpfgraph):
    frame = ["  f() { /* (inline) */", "    g();", "  } /* f (inline) */"]
    bodies = ["root() {", *frame, "  irq_enter_rcu();", *frame, "}"]
    text = "".join(f" 0) {body}\n" for body in bodies)
    assert records(replay(bpfgraph, text).stdout) == records(text)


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
        (b"\x17\x08\x44tracing7\0", "trace.dat; read it with: trace-cmd report FILE | bpfgraph"),
        (b"PERFILE2" + bytes(96), "perf.data, which has no function_graph trace in it; 'perf"),
        (" 0)   1.0 us |  f();\n".encode("utf-16"), "UTF-16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_the_reason(bpfgraph, data, words):
    assert words in bpfgraph("-i", "-", stdin=data, text=False, status=2).stderr.decode()


def through(*command):
    return lambda data: subprocess.check_output(command, input=data)


COMPRESSORS = {
    "gzip": gzip.compress,
    "xz": lzma.compress,
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    "bzip2": bz2.compress,
    "zstd": through("zstd", "-q"),
}


@pytest.mark.parametrize("name", ["default.txt", "version1.bpfg"])
@pytest.mark.parametrize("kind", COMPRESSORS)
def test_a_compressed_file_is_named_with_a_pipe_that_reads_it(bpfgraph, tmp_path, kind, name):
    (tmp_path / "packed").write_bytes(COMPRESSORS[kind]((DATA / name).read_bytes()))
    message = bpfgraph("-i", "packed", cwd=tmp_path, status=2).stderr
    command = re.search(f"compressed with {kind}; read it with: (.*) \\| bpfgraph -i -", message)[1]
    if shutil.which(command.split()[0]):
        unpacked = subprocess.check_output(command.split(), cwd=tmp_path)
        assert unpacked == (DATA / name).read_bytes()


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
