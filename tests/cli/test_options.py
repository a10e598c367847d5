"""Mistakes on the command line. Each is caught before the kernel is touched."""

import re
import subprocess
from pathlib import Path

import pytest

from guest import BUILD

DATA = Path(__file__).parent.parent / "data"
VERSION_1 = DATA / "version1.bpfg"


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([], ["nothing to trace", "-G FUNCTION"]),
        (["cat"], ["no command 'cat'", "bpfgraph -- cat"]),
        (["--by-tsak"], ["no option --by-tsak", "did you mean --by-task?"]),
        (["list", "-p", "1"], ["'list' has no option -p"]),
        (["-G"], ["-G needs a value"]),
        (["--graph-opts", "retvals"], ["no 'retvals'", "did you mean retval?"]),
        (["--graph-opts", "depth"], ["depth=N"]),
        (["--graph-opts", "depth=x"], ["bad value 'x' for --graph-opts depth"]),
        (["--slower-than", "10"], ["bad value '10'", "with its unit"]),
        (["--errors=EBANANA"], ["bad value 'EBANANA'"]),
        (["-G", "f", "--errors", "ENOENT"], ["--errors=ENOENT"]),
        (["-m", "12"], ["from 1K to 2G"]),
        (["--copies", "9"], ["from 1 to 8"]),
        (["-C", "3-1"], ["bad value '3-1'"]),
        (["-p", "12,abc"], ["bad value '12,abc'"]),
        (["-T", "@/no/such/list"], ["/no/such/list", "No such file"]),
        (["-T", "f", "--callees", "2"], ["needs a root"]),
        (["-T", "f", "-a", "-p", "1"], ["one or the other"]),
        (["-T", "f", "--", "no-such-program"], ["cannot run 'no-such-program'", "PATH"]),
        (["-i", "x", "--copies", "2"], ["--copies is for a live trace"]),
        (["-i", "/no/such/trace"], ["/no/such/trace", "No such file"]),
        (["record", "-T", "f"], ["-o FILE"]),
        (["diff", "a"], ["two traces"]),
        (["verify", "-G", "f"], ["needs a command"]),
        (["-m", "3G"], ["from 1K to 2G"]),
        (["-T", "schedule:traceoff"], ["a command for tracefs"]),
        (["-T", "f", "-N", "!g"], ["nothing to make an exception to"]),
        (["\033[2J"], ["'?[2J'"]),
    ],
)
def test_a_mistake_is_named_with_the_way_out(bpfgraph, arguments, words):
    result = bpfgraph(*arguments, status=2)
    assert all(word in result.stderr for word in words), result.stderr
    assert result.stdout == ""


def test_a_list_in_utf_16_is_refused_by_name(bpfgraph, tmp_path):
    (tmp_path / "list").write_text("vfs_read\n", encoding="utf-16")
    assert "UTF-16" in bpfgraph("-T", f"@{tmp_path}/list", status=2).stderr


@pytest.mark.parametrize(
    "line, message",
    [
        ("-i x --save-list y", "--save-list is for a live trace"),
        ("-i x --attach auto", "--attach is for a live trace"),
        ("verify --container web", "'verify' has no option --container, which narrows"),
        ("verify --cgroup /", "'verify' has no option --cgroup"),
        ("verify --graph-opts depth=2", "'verify' has no option --graph-opts depth"),
        ("verify --pretty", "'verify' has no option --pretty"),
        ("verify --keep inlines", "--keep inlines cannot apply"),
        ("diff a b --json --limit 3", "--limit shortens the table"),
        ("diff a b -k vmlinux", "only with --keep inlines"),
        ("profile --graph-opts tail", "shapes the graph"),
        ("latency -m 1M", "-m sizes the rings"),
        ("monitor --keep-rate 3", "--keep-rate is for the recordings that --keep"),
        ("monitor -o x", "-o has nothing to take"),
        ("record -F", "use 'bpfgraph list'"),
        ("-F -p 1", "-F only lists"),
        ("--max-size 1M", "add --record FILE"),
        ("-a --no-inherit", "--no-inherit is about the children"),
        ("--attach kprobe.multi --copies 2", "--copies is for fentry"),
        ("--no-inline -k vmlinux", "--no-inline leaves it no use"),
    ],
)
def test_an_option_without_effect_is_refused_with_the_reason(bpfgraph, line, message):
    assert message in bpfgraph(*line.split(), status=2).stderr


# A value for each option that would change what a command makes of VERSION_1.
VALUES = {
    **dict.fromkeys(["graph-funcs", "trace-funcs", "notrace-funcs", "nograph-funcs"], "vfs_read"),
    **dict.fromkeys(
        ["callees", "learn", "pid", "tid", "cpu", "copies", "depth", "limit", "count"], "1"
    ),
    **dict.fromkeys(["save-list", "comm", "cgroup", "container", "vmlinux", "title"], "absent"),
    **dict.fromkeys(["delay", "thresh", "bucket-range", "min-latency", "max-latency"], "500"),
    **dict.fromkeys(["duration", "slower-than"], "1ms"),
    **dict.fromkeys(["buffer-size", "max-size"], "1M"),
    "tracer": "function",
    "attach": "auto",
    "by": "container",
    "where": "cpu == 99",
    "show": "pid",
    "percent-limit": "20",
    "max-stack": "1",
}
# These name the input and the outputs, or need the kernel.
NOT_TRIED = {"input", "output", "record", "format", "help", "verbose", "funcs", "tui"}
OWN_VALUES = {"profile": {"sort": "name"}, "report": {"sort": "comm", "call-graph": "flat"}}


def spellings(bpfgraph, command):
    """Each option of a command, and each part of one, with a value if it needs one."""
    whole = ""
    for line in bpfgraph(command, "--help").stdout.splitlines():
        if option := re.match(r"  (?:-\w,|   ) --([\w-]+)( [][:A-Z]+ )?", line):
            whole, value = option.groups()
            if whole not in NOT_TRIED and not whole.endswith("-opts") and whole != "keep":
                value = value and {**VALUES, **OWN_VALUES.get(command, {})}[whole]
                yield f"--{whole}" + (f"={value}" if value else "")
        elif part := re.match(r" {10}([\w-]+)(=)?", line):
            yield f"--{whole}={part[1]}" + (f"={VALUES[part[1]]}" if part[2] else "")


@pytest.mark.parametrize(
    "line, already_so",
    [
        ("trace", "noirqs inline args retval retaddr verbose srcline tail by-task"),
        ("trace -t function", "noirqs no-inline args pretty tracer by-task"),
        ("profile", "noirqs inline retval"),
        ("latency -T touch_atime", "noirqs no-inline use-bpf depth notrace-funcs"),
        ("report", "noirqs inline stdio"),
        ("report --tasks", "noirqs no-inline stdio tasks"),
        ("export -f folded", "noirqs inline"),
        ("export -f pprof", "noirqs inline srcline full-source-path"),
        ("export -f chrome", "noirqs inline args retval"),
        ("export -f jsonl", "noirqs inline args retval srcline full-source-path"),
    ],
)
def test_every_option_acts_or_is_refused(line, already_so, bpfgraph, tmp_path):
    """`already_so` has those that ask for what this command makes of this recording anyway."""

    def outcome(*options):
        done = subprocess.run(
            [BUILD / "bpfgraph", *line.split(), "-i", VERSION_1, *options],
            capture_output=True,
            cwd=tmp_path,
        )
        return done.returncode, done.stdout, done.stderr

    plain = outcome()
    assert plain[0] == 0
    options = {*spellings(bpfgraph, "trace"), *spellings(bpfgraph, line.split()[0])}
    idle = [re.sub("^--(graph-opts=)?", "", each) for each in options if outcome(each) == plain]
    assert {each.split("=")[0] for each in idle} == set(already_so.split())


@pytest.mark.parametrize(
    "line, meaning",
    [
        ("-a --no-all-cpus", ""),
        ("-p 1 --no-pid --no-verbose --no-delay", ""),
        ("-m 2G -a --inherit", ""),
        ("-N !vfs_read -t function_graph", ""),
        ("--func-opts irq-info", ""),
        ("--graph-opts depth", "--graph-opts depth=1"),
        ("--graph-opts depth=5000,noirqs=2", ""),
        ("-T vfs_read --graph-opts tail,retval,nosleep-time=0", "-T vfs_read -t function"),
    ],
)
def test_ftrace_takes_what_perf_takes(bpfgraph, line, meaning):
    ours = bpfgraph("ftrace", "-i", VERSION_1, *line.split())
    assert ours.stdout == bpfgraph("-i", VERSION_1, *meaning.split()).stdout


def test_no_undoes_what_a_recording_brings_along(bpfgraph):
    assert "common.c" in bpfgraph("-i", VERSION_1).stdout
    assert "common.c" not in bpfgraph("-i", VERSION_1, "--no-srcline").stdout
