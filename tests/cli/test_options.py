"""Mistakes on the command line. Each is caught before the kernel is touched."""

import pytest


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
        (["-m", "12"], ["from 1K to 1G"]),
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
