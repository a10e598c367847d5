"""What a filter keeps of a saved trace. The guest tests compare that with live runs."""

import json
from pathlib import Path

import pytest

import bpfg
from calltrees import as_text, call
from graphtext import Graph

VERSION_1 = Path(__file__).parent.parent / "data/version1.bpfg"
NAMES = """
    __x64_sys_newstat __x64_sys_stat __arm64_sys_newuname __do_sys_getpid __do_sys_newstat
    __x64_sys_migrate_pages migrate_pages dput dput.part.0 dput.isra.3 dput_to_list
    vfs_read vfs_write vfs_statx
""".split() + [
    "ext4_sync_file [ext4]",
    "nf_hook [nf_tables]",
]


def kept(bpfgraph, *options):
    text = as_text({("t", 3): [call(name, 1000) for name in NAMES]})
    out = bpfgraph("profile", "--json", "-i", "-", *options, stdin=text).stdout
    return {row["function"].split()[0] for row in json.loads(out)}


def all_but(names):
    return " ".join(sorted({name.split()[0] for name in NAMES} - set(names.split())))


@pytest.mark.parametrize(
    "options, names",
    [
        ("-G stat", "__x64_sys_newstat"),
        ("-T sys_stat,uname", "__x64_sys_newstat __arm64_sys_newuname"),
        ("-T getpid", "__do_sys_getpid"),
        ("-T __x64_sys_get*", "__do_sys_getpid"),
        ("-T migrate_pages", "migrate_pages"),
        ("-T sys_migrate_pages", "__x64_sys_migrate_pages"),
        ("-T dput", "dput dput.part.0 dput.isra.3"),
        ("-T dput -T !dput.*", "dput"),
        ("-T vfs_* -T !vfs_read", "vfs_write vfs_statx"),
        ("-T vfs_* -T !vfs_* -T vfs_read", "vfs_read"),
        ("-T vfs_*&!*x|dput_*", "vfs_read vfs_write dput_to_list"),
        ("-T !vfs_read", all_but("vfs_read")),
        ("-N vfs_* -N !vfs_read", all_but("vfs_write vfs_statx")),
        ("-T *[ext4]", "ext4_sync_file"),
        ("-T ext4:*sync*", "ext4_sync_file"),
        ("-T nf-tables:nf_hook", "nf_hook"),
        ("-T *:mod:!ext4", all_but("ext4_sync_file")),
        ("-T vmlinux:*", all_but("ext4_sync_file nf_hook")),
        ("-T :mod:!", all_but("ext4_sync_file nf_hook")),
        ("-T vfs_*[de]", "vfs_read vfs_write"),
        ("-T vfs_*[a-e]", "vfs_read vfs_write"),
    ],
)
def test_names(bpfgraph, options, names):
    assert kept(bpfgraph, *options.split()) == set(names.split())


def test_a_name_that_function_graph_cut_short_is_found_and_said_to_be_a_guess(bpfgraph):
    text = as_text({("workloa", 3): [call("f", 1)], ("work", 4): [call("g", 1)]})
    result = bpfgraph("-i", "-", "--comm", "workload", stdin=text)
    assert [root.name for root in Graph(result.stdout).roots] == ["f"]
    assert "takes every 'workloa'" in result.stderr


def test_noirqs_keeps_the_softirqs_that_run_as_a_hardirq_ends(bpfgraph):
    interrupt = call("irq_exit_rcu", 1, call("handle_softirqs", 1, call("net_rx_action", 1)))
    text = as_text({("t", 3): [call("f", 1, interrupt)]})
    out = bpfgraph("-i", "-", "--graph-opts", "noirqs", stdin=text).stdout
    assert Graph(out).roots[0].shape() == ("f", (("handle_softirqs", (("net_rx_action", ()),)),))


def test_calls_that_outlast_the_duration_are_unfinished(bpfgraph):
    text = as_text(
        {("t", 3): [call("f", 0, call("a", 10**6), call("b", 10**7), call("c", 1))]}, True
    )
    out = bpfgraph("export", "-fjsonl", "-i", "-", "--duration", "5ms", stdin=text).stdout
    assert [
        (row["function"], row.get("incomplete")) for row in map(json.loads, out.splitlines())
    ] == [
        ("a", None),
        ("b", "unfinished"),
        ("f", "unfinished"),
    ]


@pytest.mark.parametrize("saved", ["thresh=500000", "slower-than=500000", "errors=4096"])
def test_a_saved_option_shapes_the_graph_and_no_statistic(bpfgraph, tmp_path, saved):
    chunks = bpfg.split(VERSION_1.read_bytes())
    for i, chunk in enumerate(chunks):
        if chunk.kind == bpfg.INFO:
            raw = chunk.raw + f"option.{saved}=".replace("=", "\0").encode()
            chunks[i] = bpfg.Chunk.of(bpfg.INFO, raw, chunk.calls_before)
    path = tmp_path / "saved.bpfg"
    path.write_bytes(bpfg.join(chunks))

    assert len(bpfgraph("-i", path).stdout) < len(bpfgraph("-i", VERSION_1).stdout)
    for command in ("profile", "latency -T touch_atime", "report", "export -f jsonl"):
        ours, plain = (bpfgraph(*command.split(), "-i", file).stdout for file in (path, VERSION_1))
        assert ours == plain, command
    bpfgraph("diff", path, VERSION_1)
