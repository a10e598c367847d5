"""report --tui, driven through tmux."""

import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from random import Random

import pytest

from calltrees import as_text, call, example, random_frame
from guest import BUILD

PROGRAM = BUILD / "sanitized/bpfgraph"


class Terminal:
    """A tmux server of the test's own, with one window."""

    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *args):
        return subprocess.check_output(
            ["tmux", "-u", "-f", "/dev/null", "-S", f"{self.folder}/tmux", *map(str, args)],
            env={**os.environ, "LC_ALL": "C.UTF-8"},
            encoding="utf-8",
        )

    def start(self, text, command="{program} report -i trace"):
        with open(f"{self.folder}/trace", "w", errors="surrogateescape") as file:
            file.write(text)
        script = f"""
            trap : INT; echo before; modes=$(stty -g)
            {command.format(program=PROGRAM)}; status=$?
            [ "$modes" = "$(stty -g)" ] && echo "status $status, same modes"; read
        """
        self.tmux(
            "new-session",
            "-d",
            "-x",
            100,
            "-y",
            24,
            "-c",
            self.folder,
            f"bash -c {shlex.quote(script)}",
        )

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def expect(self, *present, absent=()):
        """Waits for a screen that matches, with runs of blanks as one, and returns it."""
        deadline = time.monotonic() + 30
        while True:
            screen = self.tmux("capture-pane", "-p")
            text = re.sub(r"(?m)^ | $", "", re.sub(" +", " ", screen))
            if all(each in text for each in present) and not any(each in text for each in absent):
                return screen
            assert time.monotonic() < deadline, screen
            time.sleep(0.03)

    def expect_restored(self):
        self.expect("before", "status 0, same modes", absent=["Children"])
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"


@pytest.fixture
def terminal():
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="bpfgraph-") as folder:
        terminal = Terminal(folder)
        yield terminal
        terminal.tmux("kill-server")


def test_chains(terminal):
    terminal.start(as_text(example()))
    terminal.expect(
        "100.000 us in 9 calls; left out: 1 incomplete call",
        "+ 100.00% 6.00% 2 0 vfs_read\n+ 65.00% 65.00% 3 0 copy",
    )
    terminal.press("Enter")
    terminal.expect("vfs_read\n+ 56.00% new_sync_read (inline)\n30.00% copy\n+ 8.00% lookup\n+ 65")
    terminal.press("Down", "e")
    terminal.expect("- 41.00% lookup\n- 30.00% lookup\n20.00% copy\n5.00% tick\n15.00% copy")
    terminal.press("g")
    terminal.expect("fractal", "- 73.21% lookup")
    terminal.press("g")
    terminal.expect(
        "flat",
        "30.00% vfs_read\ncopy\n"
        "20.00% vfs_read\nnew_sync_read (inline)\nlookup\nlookup\ncopy\n"
        "15.00% vfs_read\nnew_sync_read (inline)\ncopy\n",
    )
    terminal.press("g", "l")
    terminal.expect("15.00% vfs_read;new_sync_read (inline) read.c:30;copy read.c:14")
    terminal.press("l", "C", "End", "o", "Enter")
    terminal.expect(
        "folded,0.5,callee", "5.00% tick;lookup;new_sync_read (inline);vfs_read", absent=["15.00%"]
    )
    terminal.press("L", "60", "Enter")
    terminal.expect("copy", absent=["tick", "lookup"])
    terminal.press("q")
    terminal.expect_restored()


def test_search_help_and_resize(terminal):
    terminal.start(as_text(example()))
    terminal.expect("vfs_read")
    terminal.press("/", "loox", "BSpace", "k", "Enter")
    terminal.expect("lookup", "filter: look", absent=["vfs_read"])
    terminal.press("/", "nowhere", "Enter")
    terminal.expect("Nothing to show")
    terminal.press("Enter", "e", "w", "End", "Escape")
    terminal.expect("vfs_read", absent=["filter"])
    terminal.press("?")
    terminal.expect("slowest call", absent=["vfs_read"])
    terminal.press("q", "End")
    for width, height in ((1, 1), (3, 2), (60, 5)):
        terminal.tmux("resize-window", "-x", width, "-y", height)
    screen = terminal.expect("lookup\n+ 5.00% 5.00% 1 0 tick\nFunctions", absent=["vfs_read"])
    assert len(screen.splitlines()) == 5
    terminal.tmux("resize-window", "-x", 120, "-y", 40)
    screen = terminal.expect("vfs_read", "tick\n\n")
    assert screen.splitlines()[39].startswith("Functions")
    terminal.press("C-c")
    terminal.expect_restored()


@pytest.mark.parametrize(
    "command",
    [
        "{program} report -i trace",
        "cat trace | {program} report -i -",
        "{program} report -i <(cat trace)",
    ],
)
def test_call_graph_and_slowest_call(terminal, command):
    terminal.start(as_text(example()), command)
    terminal.expect("vfs_read")
    terminal.press("Tab")
    terminal.expect("cat-41 + 60.000 us | + vfs_read(count=64) = 64", "sh-7", absent=["copy"])
    terminal.press("/", "tick", "Enter")
    terminal.expect("+ lookup()\n0) cat-41 5.000 us | tick()", absent=["no exit"])
    terminal.press("Left", "Left", "l")
    terminal.expect("41.000 us | + lookup() read.c:12", absent=["tick"])
    terminal.press("Tab", "Down", "w")
    terminal.expect("lookup() (no exit)", "30.000 us | copy() = -14", absent=["cat-41"])
    terminal.press("q")
    terminal.expect_restored()


def test_a_call_graph_too_long_to_keep(terminal):
    leaves = [call("quick", 1)] * 160000
    leaves[155000] = call("quick", 700, args="n=1")
    terminal.start(as_text({("t", 3): [call("root", 1, *leaves)]}))
    terminal.expect("160001 calls")
    terminal.press("Tab")
    terminal.expect("frames 1 to 100000 of 160001", "root() (60001 more beneath it not loaded)")
    terminal.press(">")
    terminal.expect("frames 100001 to 160001 of 160001", "root() (99999 more")
    terminal.press("Tab", "Down", "w")
    terminal.expect("0.700 us | quick(n=1)")


@pytest.mark.parametrize("seed, options", enumerate(["", "--sort comm", "-g none --sort tid,sym"]))
def test_random_keys(terminal, seed, options):
    random = Random(seed)
    tasks = {("t", tid): [random_frame(random, 4) for _ in range(3)] for tid in (3, 4)}
    keys = "Up Down Down Down PPage NPage Home End Left Right Enter e E C Tab w n N g o l < > [ ] ?"
    terminal.start(as_text(tasks), "{program} report -i trace " + options)
    terminal.expect("Children")
    terminal.press(*random.choices(keys.split(), k=600), "x", "q")
    terminal.expect_restored()


def test_a_signal_restores_the_terminal(terminal):
    terminal.start(as_text(example()), "(echo $BASHPID >pid; exec {program} report -i trace)")
    terminal.expect("vfs_read")
    with open(f"{terminal.folder}/pid") as file:
        os.kill(int(file.read()), signal.SIGTERM)
    terminal.expect_restored()


def test_ctrl_c_ends_a_pipe_and_opens_the_browser(terminal):
    # The filler outgrows the pipe, so "sent" comes only once the program is reading.
    feed = "(cat trace; yes '#' | head -c 200000; echo sent >&2; sleep 60)"
    terminal.start(as_text(example()), feed + " | {program} report -i -")
    terminal.expect("sent")
    terminal.press("C-c")
    terminal.expect("100.000 us in 9 calls")


def test_a_trace_that_vanishes(terminal):
    terminal.start(as_text(example()))
    terminal.expect("vfs_read")
    os.unlink(f"{terminal.folder}/trace")
    terminal.press("Tab")
    terminal.expect("can no longer be read", "vfs_read")


def test_task_names_stay_text(terminal):
    tasks = {("\033]2;x\a\udcff", 3): [call("f", 2)], ("é日本", 4): [call("f", 1)]}
    terminal.start(as_text(tasks), "{program} report -i trace --sort comm")
    terminal.expect("?]2;x??", "é日本")
    terminal.press("Tab")
    terminal.expect("?]2;x??-3", "é日本-4")
    assert terminal.tmux("display", "-p", "#{pane_title}") != "x\n"


def test_what_a_terminal_cannot_show(terminal):
    terminal.start(
        as_text(example()),
        "TERM=nonesuch {program} report -i trace; " "{program} export -i trace -f pprof",
    )
    terminal.expect("type 'nonesuch'; set TERM", "binary; write it with -o", "status 2")
