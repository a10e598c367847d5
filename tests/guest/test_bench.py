"""The benchmark's mode for a user's own kernel, which only a guest may stand in for."""

import re
import shutil

import pytest

from guest import TOOLS
from helpers import run

pytestmark = [pytest.mark.slow, pytest.mark.kernels("6.12")]

TRACING = "/sys/kernel/tracing"
# The guest cannot build, so make is given the programs as they are.
BENCH = "cd tree; ln -sfn /build build; make bench BENCH_HOST=1 SUBMAKE=true"


@pytest.fixture
def tree(guest):
    for name in ("tests", "tools"):
        shutil.copytree(TOOLS.parent / name, guest.share / "tree" / name, dirs_exist_ok=True)
    shutil.copy(TOOLS.parent / "Makefile", guest.share / "tree")
    (guest.share / "tree/tools/install-packages").write_text("#!/bin/sh\n")


def test_it_measures_the_running_kernel_and_leaves_it_as_it_was(guest, tree):
    state = (
        f"cd {TRACING}; cat current_tracer tracing_on trace_options set_ftrace_* enabled_functions"
    )
    before = run(guest, state).out
    table = run(guest, BENCH, timeout=1200).out
    assert re.match(r"\| Nanoseconds added per call.*\| 6\.12\.", table)
    for row in ("function_graph", "Default options", "`monitor`", "Empty programs, one copy"):
        assert re.search(rf"(?m)^\| {row} \| -?[\d,]+ \(-?[\d.]+\) \|$", table)
    assert run(guest, f"sleep 2; {state}").out == before


def test_it_refuses_to_disturb_a_tracer_in_use(guest, tree):
    script = (
        f"echo vfs_read >{TRACING}/set_ftrace_filter; ({BENCH}); cat {TRACING}/set_ftrace_filter"
    )
    result = run(guest, f"{script}; echo >{TRACING}/set_ftrace_filter")
    assert result.out == "vfs_read\n" and "no tracer, filter or event set" in result.err
