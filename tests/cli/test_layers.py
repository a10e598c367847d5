"""tools/check_layers.py passes the real tree, and refuses each kind of fault in a copy of it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def check(root):
    result = subprocess.run(
        [sys.executable, ROOT / "tools/check_layers.py", root], capture_output=True, text=True
    )
    assert result.returncode == (1 if result.stderr else 0)
    return result.stderr.splitlines()


@pytest.fixture
def tree(tmp_path):
    for side in "bpf", "user":
        shutil.copytree(ROOT / side, tmp_path / side)
    return tmp_path


def plant(tree, file, header):
    """Adds an include to a file, which may be new. Returns how a fault on that line begins."""
    path = tree / file
    path.parent.mkdir(exist_ok=True)
    text = (path.read_text() if path.exists() else "") + f"#include {header}\n"
    path.write_text(text)
    line = text.count("\n")
    return f"{file}:{line}: "


def assert_refused(faults, place, reason):
    assert any(fault.startswith(place) and reason in fault for fault in faults), faults


def test_the_real_tree_passes():
    assert check(ROOT) == []


@pytest.mark.parametrize(
    "file, header, reason",
    [
        ("user/base/map.c", '"model/event.h"', "base (row 0) includes model (row 2)"),
        ("user/model/new.c", '"../cli/options.h"', "model (row 2) includes cli (row 9)"),
        ("user/model/new.c", "<cli/options.h>", "model (row 2) includes cli (row 9)"),
        ("user/container/new.c", '"symbols/kallsyms.h"', "(row 3) includes symbols (row 3)"),
        ("user/base/new.c", "<machine.h>", "base (row 0) includes arch (row 1)"),
        ("user/arch/x86_64/new.c", '"model/event.h"', "arch (row 1) includes model (row 2)"),
        ("user/cli/new.c", '"static/left_out.c"', "cli (row 9) includes cmd (row 10)"),
        ("user/extra/new.c", "<stdio.h>", "user/extra has no row"),
        ("user/recording/new.c", '"abi.h"', "sees bpf/abi.h; only kernel, plan, collect, live"),
        ("user/cmd/new.c", '"collector.skel.h"', "sees collector.skel.h"),
        ("user/collect/new.c", '"slot.h"', "sees bpf/slot.h"),
        ("bpf/slot.h", '"model/event.h"', "sees user/model/event.h; of user/, bpf/ may see only"),
        ("bpf/slot.h", '"context.h"', "cycle of modules: bpf/slot -> bpf/context -> bpf/slot"),
        ("bpf/instructions.h", "<arch.h>", "bpf/instructions -> bpf/arch/x86_64/arch -> bpf/"),
    ],
)
def test_a_wrong_include_is_refused(tree, file, header, reason):
    place = plant(tree, file, header)
    assert_refused(check(tree), place, reason)


@pytest.mark.parametrize("header, seen", [("abi.h", "bpf/abi.h"), ("a.skel.h", "a.skel.h")])
def test_the_abi_may_not_leak_through_a_header(tree, header, seen):
    plant(tree, "user/live/inner.h", f'"{header}"')
    plant(tree, "user/live/outer.h", '"live/inner.h"')
    assert check(tree) == check(ROOT)
    place = plant(tree, "user/pipeline/new.c", '"live/outer.h"')
    assert_refused(check(tree), place, f"user/live/outer.h -> user/live/inner.h -> {seen}")


def test_a_shared_header_may_not_bring_others_into_bpf(tree):
    plant(tree, "user/model/limits.h", '"base/clock.h"')
    assert_refused(check(tree), "bpf/abi.h:", "user/model/limits.h -> user/base/clock.h")


def test_a_cycle_through_c_files_is_refused_at_each_of_its_includes(tree):
    for name in "abc":
        plant(tree, f"user/stack/{name}.h", "<stdio.h>")
        plant(tree, f"user/stack/{name}.c", f'"stack/{name}.h"')
    places = [
        plant(tree, "user/stack/a.c", '"stack/b.h"'),
        plant(tree, "user/stack/b.h", '"stack/c.h"'),
    ]
    assert check(tree) == check(ROOT)
    places.append(plant(tree, "user/stack/c.c", '"stack/a.h"'))
    faults = check(tree)
    assert len(faults) == len(check(ROOT)) + len(places)
    for place in places:
        assert_refused(faults, place, "cycle of modules")


def test_a_tree_without_sources_does_not_pass(tmp_path):
    assert "no C files" in check(tmp_path)[0]
