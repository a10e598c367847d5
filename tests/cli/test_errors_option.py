"""--errors on a saved trace."""

import json

CLEAN_UPS = 150000
LONG_ROOT = (
    " 0)               |  root() {\n"
    " 0)               |    attempt() {\n"
    " 0)   1.000 us    |      failing(); /* ret=-5 */\n"
    " 0)   2.000 us    |    } /* attempt ret=-5 */\n"
    + " 0)   1.000 us    |    clean_up(); /* ret=0x0 */\n" * CLEAN_UPS
    + " 0) @ 200000.0 us |  } /* root ret=-5 */\n"
)


def test_a_very_long_root_keeps_its_origin_and_every_call(bpfgraph):
    out = bpfgraph("-i", "-", "--errors", stdin=LONG_ROOT).stdout
    # Text does not say which functions were traced.
    assert [
        line.split("|")[1].strip() for line in out.splitlines() if "(at or beneath)" in line
    ] == ["failing(); /* ret=-5 (at or beneath) */"]
    assert out.count("clean_up()") == CLEAN_UPS and "origin" not in out

    rows = json.loads(bpfgraph("profile", "--json", "-i", "-", "--errors", stdin=LONG_ROOT).stdout)
    assert {row["function"]: row["count"] for row in rows} == {
        "root": 1,
        "attempt": 1,
        "failing": 1,
        "clean_up": CLEAN_UPS,
    }
