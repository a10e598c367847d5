"""--where, --show, --by and --count on saved traces, and what is said of a bad expression."""

import json
import subprocess
from random import Random

import pytest

import expressions
from graphtext import Graph
from guest import BUILD

TEXT = """\
 0)   cat-11    |               |  outer() {
 0)   cat-11    |   1.000 us    |    inner(); /* ret=-2 */
 0)   cat-11    |   3.000 us    |    inner(); /* ret=5 */
 0)   cat-11    |   9.000 us    |  } /* outer ret=0 */
 1)   dog-22    |               |  outer() {
 1)   dog-22    |               |    middle() {
 1)   dog-22    |   2.000 us    |      inner(); /* ret=-2 */
 1)   dog-22    |   4.000 us    |    } /* middle ret=0 */
 1)   dog-22    | + 20.000 us   |  } /* outer ret=-2 */
"""
CAT = ("outer", (("inner", ()), ("inner", ())))
DOG = ("outer", (("middle", (("inner", ()),)),))


@pytest.mark.parametrize(
    "options, shapes",
    [
        (["--where", 'comm == "cat"'], [CAT]),
        (["--where", "comm\u00a0~\r\n\u201cd*\u201d "], [DOG]),
        (["--where", "ret == -ENOENT", "--where", "cpu"], [DOG]),
        (["--where", "duration < 10us || pid == 22 && ret > 0"], [CAT]),
        (["--where", "ret < 0", "-G", "inner"], [("inner", ())] * 2),
        (["--where", "ret < 0", "-T", "*"], [("inner", ()), ("outer", (("inner", ()),))]),
        (["--count", "1"], [CAT]),
        (["--count", "1", "--errors"], [DOG]),
        (["--count", "2", "-G", "inner", "--where", "duration > 1us"], [("inner", ())] * 2),
    ],
)
def test_conditions_keep_what_they_should(bpfgraph, options, shapes):
    out = bpfgraph("-i", "-", *options, stdin=TEXT).stdout
    assert [root.shape() for root in Graph(out, one_stack=True).roots] == shapes


def test_shown_values_survive_a_round_trip_through_text(bpfgraph):
    shows = ("--show", "comm", "--show", "inner:duration >> 1", "--show", 'comm ~ "*/ ret=7 a:1"')
    out = bpfgraph("-i", "-", *shows, "--show", "ret & 3", stdin=TEXT).stdout
    assert 'outer() { /* comm="cat" comm ~ "*\\x2f ret=7 a:1"=false */' in out
    assert "inner(); /* ret=5 duration >> 1=1500 */" in out and "ret=-2 ret & 3=2 */" in out
    assert bpfgraph("-i", "-", stdin=out).stdout == bpfgraph("-i", "-", stdin=TEXT).stdout


def test_by_gives_json_numbers_and_strings(bpfgraph):
    def counts(by):
        rows = json.loads(bpfgraph("profile", "--json", "-i", "-", "--by", by, stdin=TEXT).stdout)
        return {row["by"]: row["count"] for row in rows if row["function"] == "inner"}

    assert counts("comm") == {"cat": 2, "dog": 1} and counts("ret") == {0: 2, -2: 1}
    assert counts("inner:ret") == {-2: 2, 5: 1}


def test_the_origin_of_an_error_is_in_jsonl_and_chrome(bpfgraph):
    def export(format):
        return bpfgraph("export", "-i", "-", "--errors", "-f", format, stdin=TEXT).stdout

    rows = [json.loads(line) for line in export("jsonl").splitlines()]
    assert {row["function"]: row.get("origin") for row in rows} == {
        "inner": None,
        "middle": None,
        "outer": "at or beneath",
    }
    events = json.loads(export("chrome"))["traceEvents"]
    assert [e["name"] for e in events if "origin" in e.get("args", {})] == ["outer"]


@pytest.mark.parametrize(
    "text, words",
    [
        ("pid = 1", "column 5: unexpected '='; write == to compare"),
        ("pid ==", "column 7: it ends where a name or a value should follow"),
        ("(pid == 1", "where ')' should follow"),
        ('comm == "é', "column 9: this string has no closing quote"),
        ('comm == "é" cpu', "column 13: expected an operator"),
        ("1 < pid < 5", "cannot be chained"),
        ("pid == 99999999999999999999", "does not fit in 64 bits"),
        ("duration > 10parsecs", "a time such as 10ms"),
        ("pid == 1.2.3.400", "an IPv4 address"),
        ("pid == ::g", "expected an operator"),
        ("comm ~ 5", "needs a glob in double quotes"),
        ('comm ~ "[a"', "without its ']'"),
        ('comm < "a"', "only by == and !="),
        ("comm", "is a string"),
        ("-pid", "only before a constant"),
        ("pid\x1b[2J", "the byte 0x1b"),
        (f'comm == "{"x" * 128}"', "at most 127 bytes"),
        ("(" * 65 + "1" + ")" * 65, "nested more than 64 deep"),
        ("pid|(" * 17 + "1" + ")" * 17, "more than 16 operands"),
        ("1 || " * 205 + "1", "the most is 1024"),
        ("count > 1", "is text, and has no 'count'"),
    ],
)
def test_a_bad_expression_is_refused_with_its_cause(bpfgraph, text, words):
    message = bpfgraph("-i", "-", "--where", text, stdin=TEXT, status=2).stderr
    assert words in message and "\x1b" not in message


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("where") / "made.bpfg"
    subprocess.run([BUILD / "tests/synthesize", "40000", path, "12"], check=True)
    return path


def calls(bpfgraph, path, *options):
    out = bpfgraph("export", "-f", "jsonl", "-i", path, *options).stdout
    return [row for row in map(json.loads, out.splitlines()) if row.get("frame") == "call"]


def identities(rows):
    return sorted((row["tid"], row["start_ns"], row.get("duration_ns", 0)) for row in rows)


def test_random_conditions_on_each_call_agree_with_a_model(bpfgraph, recording):
    every = [
        {**row, "duration": row["duration_ns"]}
        for row in calls(bpfgraph, recording)
        if "duration_ns" in row
    ]
    random = Random(5)
    numbers = {"duration": "s64", "tid": "s32", "cpu": "s32"}
    for _ in range(8):
        text, model = expressions.condition(random, numbers, {"comm": [every[0]["comm"]]}, 2)
        kept = calls(bpfgraph, recording, "-T", "*", "--where", text)
        assert identities(r for r in kept if "duration_ns" in r) == identities(filter(model, every))


def test_a_flight_recording_has_the_last_calls_and_those_that_were_open(bpfgraph, recording):
    every = calls(bpfgraph, recording)
    first = min(row["start_ns"] for row in every)
    end = max(row["start_ns"] + row.get("duration_ns", 0) for row in every)
    last = (end - first) // 2
    copy = recording.with_name("last.bpfg")
    bpfgraph("record", "-i", recording, "--last", f"{last}ns", "-o", copy)
    kept = set(identities(calls(bpfgraph, copy)))

    def ending_after(time):
        return {call for call in identities(every) if call[1] + call[2] >= time or not call[2]}

    assert ending_after(end - last) <= kept <= ending_after(end - last * 17 // 16 - 1000000)
    assert any(start < end - last * 17 // 16 - 1000000 for _, start, _ in kept) or len(kept) < len(
        every
    )
