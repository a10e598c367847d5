"""latency, on calls whose durations are known."""

import pytest

from calltrees import as_text, call, example, lost
from results import histogram

DURATIONS = (999, 1000, 1999, 2000, 2500, 3999, 1023999, 1024000, 1048575999, 1048576000)


def latency(bpfgraph, *options, durations=DURATIONS):
    text = as_text({("t", 3): [call("f", duration) for duration in durations] + [call("g", 1)]})
    return bpfgraph("latency", "-i", "-", "-T", "f", *options, stdin=text).stdout


def test_layout(bpfgraph):
    assert (
        latency(bpfgraph, "--hide-empty")
        == """\
#   DURATION     |      COUNT | GRAPH                                          |
     0 -    1 us |          1 | ####                                           |
     1 -    2 us |          2 | #########                                      |
     2 -    4 us |          3 | #############                                  |
   512 - 1024 us |          1 | ####                                           |
     1 -    2 ms |          1 | ####                                           |
   512 - 1024 ms |          1 | ####                                           |
     1 - ...   s |          1 | ####                                           |

# statistics  (in usec)
  total time:              2099212
    avg time:               209921
    max time:              1048576
    min time:                    0
       count:                   10
"""
    )
    assert latency(bpfgraph).count(" | ") == 2 * 23
    assert latency(bpfgraph, durations=()) == "No data found\n"


@pytest.mark.parametrize(
    "options, buckets",
    [
        (
            "-n",
            {"512 - 1024 ns": 2, "1 - 2 us": 2, "2 - 4 us": 2, "512 - 1024 us": 2, "1 - ... ms": 2},
        ),
        ("--bucket-range 2", {"0 - 2 us": 3, "2 - 4 us": 3, "42 - ... us": 4}),
        (
            "-n --bucket-range 500 --min-latency 1000 --max-latency 2400",
            {
                "0 - 1000 ns": 1,
                "1.00 - 1.50 us": 1,
                "1.50 - 2.00 us": 1,
                "2.00 - 2.50 us": 1,
                "2.50 - ... us": 6,
            },
        ),
        (
            "--bucket-range 1 --min-latency 1023",
            {"0 - 1023 us": 6, "1023 - 1024 us": 1, "1024 - 1025 us": 1, "1043 - ... us": 2},
        ),
    ],
)
def test_buckets(bpfgraph, options, buckets):
    assert histogram(latency(bpfgraph, *options.split())) == buckets


def test_roots_and_incomplete_calls_are_not_measured(bpfgraph):
    tasks = {**example(), ("t", 3): [call("lookup", 1), lost("vfs_read")]}
    text = as_text(tasks)
    out = bpfgraph("latency", "-i", "-", "-G", "vfs_read", "-T", "lookup", stdin=text).stdout
    assert histogram(out) == {"8 - 16 us": 1, "16 - 32 us": 1, "32 - 64 us": 1}
    assert out.endswith("# 3 calls; left out: 1 incomplete call\n")


@pytest.mark.parametrize(
    "options, advice",
    [
        ("", "give -T FUNCTION"),
        ("-T f --min-latency 5", "need --bucket-range"),
        ("-T f --bucket-range 5 --max-latency 5", "must be above --min-latency, which is 5"),
        ("-T f --bucket-range 1 --max-latency 1024", "1025 buckets"),
        ("-T f --bucket-range 0", "a whole number"),
        ("-T f", "no durations"),
    ],
)
def test_bad_usage(bpfgraph, options, advice):
    text = as_text({("t", 3): [call("f", 1)]}, durations=False)
    assert advice in bpfgraph("latency", "-i", "-", *options.split(), stdin=text, status=2).stderr
