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
        ("--bucket-range 2 --min-latency 0", {"0 - 2 us": 3, "2 - 4 us": 3, "42 - ... us": 4}),
        (
            "-n --bucket-range 1 --min-latency 1001 --max-latency 3001",
            {
                "0 - 1001 ns": 2,
                "1999 - 2000 ns": 1,
                "2000 - 2001 ns": 1,
                "2500 - 2501 ns": 1,
                "3001 - ... ns": 5,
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


@pytest.mark.parametrize("name", ["f", "f*"])
def test_a_call_and_the_part_split_from_it_are_one(bpfgraph, name):
    calls = [
        call("f", 1000, call("f.part.0", 8000)),
        # The compiler has inlined the start of f into g, and into the part itself.
        call("g", 0, call("f.part.0", 32000, call("f.part.0", 2000))),
        call("f", 64000, call("f", 1000), call("f.part.0", 500, irq=True)),
    ]
    out = bpfgraph("latency", "-i", "-", "-T", name, stdin=as_text({("t", 3): calls})).stdout
    assert histogram(out) == dict.fromkeys(
        ["0 - 1 us", "1 - 2 us", "2 - 4 us", "8 - 16 us", "32 - 64 us", "64 - 128 us"], 1
    )


def test_a_system_call_and_the_function_of_its_name_are_one(bpfgraph):
    text = as_text({("t", 3): [call("__x64_sys_listxattr", 4000, call("listxattr", 1000))]})
    out = bpfgraph("latency", "-i", "-", "-T", "listxattr", stdin=text).stdout
    assert histogram(out) == {"4 - 8 us": 1}


def test_perf_takes_zero_for_an_option_left_out(bpfgraph):
    zeroes = "--bucket-range 0 --min-latency 0 --max-latency 0".split()
    text = as_text({("t", 3): [call("f", 3000)]})
    out = bpfgraph("ftrace", "latency", "-i", "-", "-T", "f", *zeroes, stdin=text).stdout
    assert histogram(out) == {"2 - 4 us": 1}


@pytest.mark.parametrize(
    "options, advice",
    [
        ("", "give -T FUNCTION"),
        ("-T f --min-latency 5", "need --bucket-range"),
        ("-T f --bucket-range 5 --max-latency 5", "must be above --min-latency, which is 5"),
        ("-T f --bucket-range 1 --max-latency 1048576", "1048577 buckets"),
        ("-T f --bucket-range 0", "a whole number"),
        ("-T f", "no durations"),
    ],
)
def test_bad_usage(bpfgraph, options, advice):
    text = as_text({("t", 3): [call("f", 1)]}, durations=False)
    assert advice in bpfgraph("latency", "-i", "-", *options.split(), stdin=text, status=2).stderr
