"""What a trace lacks shows in every result made from it."""

import gzip
import json
import subprocess

import pytest

import bpfg
from graphtext import totals
from guest import BUILD

CALL = " 0)   1.000 us    |  leaf();\n"
CAUSES = "ring_full no_slot too_deep no_exit recursion_guard damage left_out".split()
NOTHING = dict.fromkeys([*CAUSES, "events", "unknown_gaps"], 0) | {"early_end": None}


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """A whole one, one that is cut short, one that --max-size stopped, and copies of those."""
    folder = tmp_path_factory.mktemp("recordings")
    subprocess.run([BUILD / "tests/synthesize", "20000", folder / "plenty"], check=True)

    def record(source, name, *options):
        command = [BUILD / "sanitized/bpfgraph", "record", "-i", source, "-o", name, *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    record("plenty", "no room", "--max-size", "64K")
    data = (folder / "no room").read_bytes()
    events = [chunk for chunk in bpfg.split(data) if chunk.kind == bpfg.EVENTS]
    (folder / "cut short").write_bytes(data[: events[1].offset + 50])
    for name in ("no room", "cut short"):
        record(name, f"{name} copy")
    return folder


@pytest.mark.parametrize("copy", ["", " copy"])
@pytest.mark.parametrize("end, words", [("cut short", "is cut short"), ("no room", "--max-size")])
def test_an_early_end_shows_in_every_result(bpfgraph, recordings, end, words, copy):
    path = recordings / (end + copy)
    for command in (
        ["trace"],
        ["trace", "-tfunction"],
        ["profile"],
        ["report"],
        ["latency", "-T*"],
    ):
        result = bpfgraph(*command, "-i", path)
        assert words in result.stdout and result.stdout.count("incomplete: the recording") == 1
        assert totals(result.stderr)["calls"] and words in result.stderr.splitlines()[-1]

    lost = NOTHING | {"early_end": end}
    rows = json.loads(bpfgraph("profile", "--json", "-i", path).stdout)
    assert rows and all(row["lost"] == lost for row in rows)
    *others, last = bpfgraph("export", "-fjsonl", "-i", path).stdout.splitlines()
    assert json.loads(last)["lost"] == lost and not any('"lost"' in line for line in others)
    assert json.loads(bpfgraph("export", "-fchrome", "-i", path).stdout)["lost"] == lost
    assert words in bpfgraph("export", "-fflamegraph", "-i", path).stdout
    assert words.encode() in gzip.decompress(
        bpfgraph("export", "-fpprof", "-i", path, text=False).stdout
    )

    document = json.loads(bpfgraph("diff", "--json", recordings / "plenty", path).stdout)
    assert (document["same"], document["certain"], document["lost_b"]) == (True, False, lost)
    assert document["uncertain_count"] and not document["only_a"] + document["changed_count"]


def test_text_of_a_recording_that_ended_early_still_has_the_gap(bpfgraph, recordings):
    text = bpfgraph("-i", recordings / "cut short").stdout
    result = bpfgraph("profile", "--json", "-i", "-", stdin=text)
    assert json.loads(result.stdout)[0]["lost"]["unknown_gaps"] == 1
    assert result.stderr.endswith(", and more in 1 gap\n")


def test_a_closed_pipe_marks_the_recording_beside_it(bpfgraph, tmp_path):
    subprocess.run([BUILD / "tests/synthesize", "400000", tmp_path / "large"], check=True)
    script = f"{BUILD}/sanitized/bpfgraph -i large --record part | head -n 1"
    subprocess.run(script, shell=True, cwd=tmp_path, check=True, capture_output=True)
    rows = json.loads(bpfgraph("profile", "--json", "-i", tmp_path / "part").stdout)
    assert rows[0]["lost"]["early_end"] == "failed"


def test_a_whole_trace_has_no_word_of_loss(bpfgraph, recordings):
    path = recordings / "plenty"
    for command in (["profile", "--json", "-i"], ["export", "-fjsonl", "-i"], ["diff", path]):
        result = bpfgraph(*command, path)
        assert "lost" not in result.stdout and "incomplete:" not in result.stderr


def test_json_counts_a_loss_that_follows_the_last_call(bpfgraph):
    text = f"{CALL}CPU:0 [LOST 4 EVENTS]\n{CALL}CPU:0 [LOST 6 EVENTS]\n"
    lost = NOTHING | {"ring_full": 5, "events": 10}
    (row,) = json.loads(bpfgraph("profile", "--json", "-i", "-", stdin=text).stdout)
    assert (row["count"], row["lost"]) == (2, lost)
    lines = bpfgraph("export", "-fjsonl", "-i", "-", stdin=text).stdout.splitlines()
    first, last = map(json.loads, lines)
    assert "lost_events" not in first and (last["lost_events"], last["lost"]) == (10, lost)


def test_an_empty_result_still_tells_of_its_loss(bpfgraph):
    text, options = f"{CALL}CPU:0 [LOST 4 EVENTS]\n", ("-i", "-", "-N", "leaf")
    (row,) = json.loads(bpfgraph("profile", "--json", *options, stdin=text).stdout)
    assert (row["function"], row["count"], row["lost"]["events"]) == ("?", 0, 4)
    line = json.loads(bpfgraph("export", "-fjsonl", *options, stdin=text).stdout)
    assert line["lost"]["events"] == 4


def test_a_guard_bound_that_could_not_be_read_is_no_number(bpfgraph, recordings, tmp_path):
    path = tmp_path / "unknown"
    path.write_bytes(bpfg.with_guard_bound((recordings / "plenty").read_bytes(), 2**64 - 1))
    result = bpfgraph("profile", "-i", path)
    assert result.stderr.endswith("0 no exit, an unknown number to the recursion guard\n")
    assert "left out: an unknown number of calls lost to the recursion guard\n" in result.stdout
    rows = json.loads(bpfgraph("profile", "--json", "-i", path).stdout)
    assert rows[0]["lost"] == NOTHING | {"recursion_guard": None}
