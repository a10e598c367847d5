"""`why` on saved traces, and what it says of a bad command line."""

import json

import pytest

TEXT = """\
 0)   cat-11    |               |  __x64_sys_mount() {
 0)   cat-11    |               |    path_mount() {
 0)   cat-11    |   1.000 us    |      check(); /* ret=0 */
 0)   cat-11    |   1.000 us    |      attach(); /* ret=0 */
 0)   cat-11    |   3.000 us    |    } /* path_mount ret=0 */
 0)   cat-11    |   4.000 us    |  } /* __x64_sys_mount ret=0 */
 0)   cat-11    |               |  __x64_sys_mount() {
 0)   cat-11    |               |    path_mount() {
 0)   cat-11    |   1.000 us    |      check(); /* ret=0 */
 0)   cat-11    |   1.000 us    |      parse(); /* ret=-22 */
 0)   cat-11    |   3.000 us    |    } /* path_mount ret=-22 */
 0)   cat-11    |   4.000 us    |  } /* __x64_sys_mount ret=-22 */
 0)   cat-11    |   1.000 us    |  __x64_sys_newfstatat(); /* ret=-2 */
 0)   cat-11    |   1.000 us    |  __x64_sys_read(); /* ret=-11 */
 0)   cat-11    |   1.000 us    |  __x64_sys_read(); /* ret=-11 */
"""


def test_failures_are_counted_and_the_likeliest_cause_comes_first(bpfgraph):
    found = json.loads(bpfgraph("why", "-i", "-", "--json", stdin=TEXT).stdout)["failures"]
    assert [(each["call"], each["errno"], each["count"]) for each in found] == [
        ("mount", 22, 1),
        ("newfstatat", 2, 1),
        ("read", 11, 2),
    ]
    assert found[0]["path"] == ["__x64_sys_mount", "path_mount", "parse"]
    assert found[0]["origin"]["function"] == "parse" and not found[0]["origin"]["certain"]


def test_the_answer_says_where_a_success_went_another_way(bpfgraph):
    out = bpfgraph("why", "-i", "-", stdin=TEXT).stdout
    assert "as far as path_mount. There it called attach, and this one called parse." in out
    assert "2 more calls failed, most likely on purpose" in out


def test_one_errno_can_be_asked_about(bpfgraph):
    out = bpfgraph("why", "-i", "-", "--errors=ENOENT", stdin=TEXT).stdout
    assert out.startswith("newfstatat() failed with ENOENT") and "mount" not in out


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("", "needs something to watch"),
        ("-i - --again", "there is none"),
        ("-i - --slower-than 1ms", "for slow calls"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(bpfgraph, arguments, message):
    assert message in bpfgraph("why", *arguments.split(), stdin=TEXT, status=2).stderr


def test_a_trace_without_results_is_refused(bpfgraph):
    result = bpfgraph("why", "-i", "-", stdin=" 0)   1.000 us    |  f();\n", status=2)
    assert "has no return values" in result.stderr
