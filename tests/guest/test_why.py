"""`why` on real failures, against what the kernel's source says of each."""

import errno
import json
import re
import subprocess
from pathlib import Path

import pytest

from guest import TOOLS
from helpers import run
from refusals import LATER_REFUSALS, REFUSALS


def failures(guest, arguments, status=1):
    return json.loads(run(guest, f"bpfgraph why --json {arguments}", status).out)["failures"]


@pytest.mark.kernels("6.12")
def test_a_command_runs_once_and_gets_its_path_its_line_and_the_kernels_message(guest):
    script = """: >/tmp/runs; bpfgraph why -- sh -c '
        echo >>/tmp/runs; exec mount -t tmpfs -o size=banana x /mnt'"""
    out = run(guest, script, status=32).out
    assert run(guest, "wc -l </tmp/runs").out == "1\n"
    assert re.match(r'sh failed, with status 32.\nmount\(dev_name="x", .* failed with EINVAL', out)
    assert re.search(r'vfs_parse_fs_string\(.*key="size", value="banana".*  mm/shmem.c:\d+\n', out)
    assert re.search(r"\n  mm/shmem.c:\d+, in shmem_parse_one\n", out)
    assert "The kernel's message: Bad value for" in out and out.count("\n") < 45


@pytest.mark.kernels("7.3", "7.3-arm64")
def test_again_tells_two_einvals_of_one_function_apart(guest):
    found = failures(guest, "--again -G mmap -- refused mmap-empty mmap-no-type")
    origins = [failure["origin"] for failure in found]
    assert [(each["call"], each["errno"]) for each in found] == [("mmap", errno.EINVAL)] * 2
    for origin in origins:
        assert (origin["function"], origin["file"]) == ("do_mmap", "mm/mmap.c")
        assert origin["certain"]
    assert origins[0]["line"] > origins[1]["line"]  # the last comes first


@pytest.mark.kernels("7.3")
def test_a_refusal_by_netlink_is_a_failure(guest):
    first = failures(guest, "-- ip link add x type nosuch", status=2)[0]
    assert (first["call"], first["errno"]) == ("sendmsg", errno.EOPNOTSUPP)
    assert "rtnl_newlink" in first["path"]
    assert "The kernel's message: Unknown device type" in first["remarks"]


@pytest.mark.kernels("6.1")
def test_chosen_functions_give_a_line_and_a_saved_trace_gives_the_function(guest):
    chosen = "-G bind -T __inet_bind,inet_bind,__sys_bind"
    out = run(guest, f"bpfgraph why {chosen} --no-inline -- refused bind-short", status=1).out
    assert re.search(r"\n  inet_bind\+0x\w+\n", out)
    run(guest, f"bpfgraph record -o /tmp/why.bpfg {chosen} --pretty -- refused bind-twice", 1)
    (only,) = failures(guest, "-i /tmp/why.bpfg", status=0)
    assert (only["call"], only["origin"]["function"]) == ("bind", "__inet_bind")
    assert not only["origin"]["certain"]
    assert run(guest, f"bpfgraph why {chosen} --again -- true").out == "true succeeded.\n"


def score(guest, refusals):
    """The commands whose call was not first, whose line was missed, and that were sure of it."""
    version = re.match(r"[\d.]+", guest.version)[0]
    source = Path(subprocess.check_output([TOOLS / "fetch-source", version], text=True).strip())
    wrong_call, wrong_line, wrongly_certain = [], [], []
    for refusal in refusals:
        result = guest.run(f"bpfgraph why --again --json -- {refusal.command}", 900)
        first = json.loads(result.out)["failures"][0]
        origin = first["origin"]
        print(
            refusal.command,
            first["call"],
            first["errno"],
            origin,
            result.err.count("earlier run"),
            flush=True,
        )
        if (first["call"], first["errno"]) != (refusal.call, getattr(errno, refusal.error)):
            wrong_call.append(refusal.command)
        if not refusal.holds_line(source, origin) or len(origin["candidates"]) != 1:
            wrong_line.append(refusal.command)
            wrongly_certain += [refusal.command] * origin["certain"]
    print(len(refusals), "cases; call missed:", wrong_call, "line missed:", wrong_line)
    return wrong_call, wrong_line, wrongly_certain


@pytest.mark.slow
@pytest.mark.kernels("6.12", "7.3")
@pytest.mark.parametrize(
    "refusals, calls, lines", [(REFUSALS, 27, 23), (LATER_REFUSALS, 9, 8)], ids=["first", "later"]
)
def test_real_failures_get_their_call_and_their_line(guest, refusals, calls, lines):
    wrong_call, wrong_line, wrongly_certain = score(guest, refusals)
    assert not wrongly_certain
    assert len(refusals) - len(wrong_call) >= calls and len(refusals) - len(wrong_line) >= lines
