"""--where, --show and --by on known workloads, beside a model of those workloads."""

import json
import re
from collections import Counter
from fnmatch import fnmatchcase
from random import Random

import pytest

import expressions
from graphtext import Graph, losses, totals
from helpers import run

ARM64 = pytest.mark.also("7.3-arm64")

NAME = "file->f_path.dentry->d_name.name"
WRITE = "--no-inline -G vfs_write -T rw_verify_area"
NAMES = ("a.log", "b.txt", "n" * 200 + ".log", "a.log")
WRITES = [
    {
        "count": i * 7 % 23 + 2,
        "*pos": i * 1000,
        "ret": -9 if i % 4 == 3 else i * 7 % 23 + 2,
        NAME: NAMES[i % 4],
        "file->f_flags & 3": (1, 2, 1, 0)[i % 4],
        "cpu": int(i >= 20),
        "comm": "second" if i >= 30 else "workload",
        "uid": 1000 * (i >= 45),
    }
    for i in range(60)
]
WORKLOAD = "-- workload writes"


def places(text):
    """Which of the writes a graph has, by their --show '*pos'."""
    roots = Graph(text, one_stack=True).roots
    return [int(re.search(r"\*pos=(\d+)", root.comment)[1]) // 1000 for root in roots]


def holding(condition):
    return [i for i, write in enumerate(WRITES) if condition(write)]


CONDITIONS = {
    f'count >= 9 && arg2 != 16 && {NAME} ~ "*.log" && !(*pos > 50000)': lambda w: (
        w["count"] >= 9 and w["count"] != 16 and w[NAME][-4:] == ".log" and w["*pos"] <= 50000
    ),
    f'(comm == "second" && uid < 1000 || cpu == 0) && {NAME} !~ "[a-c].l?g"': lambda w: (
        (w["comm"] == "second" and not w["uid"] or not w["cpu"]) and w[NAME] != "a.log"
    ),
    "ret == -EBADF && count >> 2 & 1 || "
    "file->f_flags & O_ACCMODE == O_RDWR && ret <= 7": lambda w: (
        w["ret"] == -9 and w["count"] >> 2 & 1 or w[NAME] == "b.txt" and w["ret"] <= 7
    ),
}


@ARM64
@pytest.mark.parametrize("condition", CONDITIONS, ids=("names", "task", "exit"))
def test_where_keeps_exactly_the_roots_for_which_it_holds(guest, condition):
    result = run(guest, f"bpfgraph {WRITE} --show '*pos' --where '{condition}' {WORKLOAD}")
    expected = holding(CONDITIONS[condition])
    assert 5 < len(expected) < 55 and places(result.out) == expected
    assert f"kept {len(expected)} of 60 root calls" in result.err and losses(result.err) == 0
    # A read-only file is refused before rw_verify_area(), and a root that its entry rejects
    # leaves no call.
    seen = range(60) if "ret" in condition else expected
    assert totals(result.err)["calls"] == len(seen) + sum(i % 4 != 3 for i in seen)


def shown(guest, options, values, workload):
    """The "show" objects of a recording's calls."""
    asked = " ".join(f"--show '{value}'" for value in values)
    script = f"""bpfgraph record --no-inline {options} {asked} -o /tmp/shown.bpfg -- {workload} &&
        bpfgraph export -i /tmp/shown.bpfg --format jsonl"""
    result = run(guest, script)
    return [
        row["show"] for row in map(json.loads, result.out.splitlines()) if "show" in row
    ], result


@ARM64
def test_show_gives_each_kind_of_name_and_type(guest):
    typed = {
        "file->f_inode->i_sb->s_type->name": "tmpfs",
        "file->f_inode->i_sb->s_id": "tmpfs",
        "file->f_inode->i_uid": 0,  # a structure of one member
        "file->f_inode->i_nlink": 1,  # in an anonymous union
        "file->f_inode->i_mode & S_IFMT == S_IFREG": 1,
        "((struct file *)arg0)->f_inode->i_sb->s_magic": 0x01021994,
        "((u8 *)buf)[1]": 1,
        "(s8)0x1ff": -1,
        "PIDTYPE_TGID": 1,
        "pid == tid && duration < 5s": 1,
        "((struct file *)count)->f_flags": None,
    }
    rows, result = shown(
        guest, "-G vfs_write -T vfs_write", [*WRITES[0], *typed], "workload writes"
    )
    assert rows == [{**write, **typed} for write in WRITES]
    assert "60 reads failed" in result.err


@ARM64
def test_ports_and_addresses_are_in_host_order(guest):
    common = "sk->__sk_common"
    values = [f"{common}.skc_dport", f"{common}.skc_daddr", f"{common}.skc_v6_daddr"]
    values += [f"{common}.skc_reuse", f"{common}.skc_ipv6only", "sk->sk_protocol == IPPROTO_TCP"]
    where = f"{common}.skc_daddr == 127.0.0.1 && {common}.skc_dport == 8081 || {values[2]} == ::1"
    rows, _ = shown(guest, f"-T tcp_connect --where '{where}'", values, "workload connects")
    assert [row[values[0]] for row in rows] == [8081, 8081, 8081, 8082]
    assert rows[0][values[1]] == 0x7F000001 and rows[3][values[2]] == "::1"
    assert {tuple(row[value] for value in values[3:]) for row in rows} == {(0, 0, 1)}


@ARM64
def test_a_system_calls_own_arguments_and_bit_fields(guest):
    port = "((struct sockaddr_in *)uservaddr)->sin_port"
    bits = "inet_listen:sock->sk->__sk_common.skc_reuse"
    options = (
        "-G connect,listen -T inet_listen --where 'ret == -ECONNREFUSED || ret == 0 && arg1 == 5'"
    )
    rows, result = shown(guest, options, [port, bits, "connect:addrlen"], "workload connects")
    assert rows == [
        {bits.split(":")[1]: 1},
        *[{port: 8081, "addrlen": 16}] * 3,
        {port: 8082, "addrlen": 28},
    ]
    assert re.search(r"shows nothing for \w+_sys_listen: no 'uservaddr'", result.err)


@ARM64
def test_without_a_root_each_call_is_judged_for_itself(guest):
    functions = "--no-inline -T vfs_write,rw_verify_area"
    for where, outer, inner in (
        ("count == 9", lambda w: w["count"] == 9, lambda w: w["count"] == 9),
        ("ret == 0 && count < 9 || ret == 9", lambda w: w["ret"] == 9, lambda w: w["count"] < 9),
    ):
        out = run(guest, f"bpfgraph profile --json {functions} --where '{where}' {WORKLOAD}").out
        assert {row["function"]: row["count"] for row in json.loads(out)} == {
            "vfs_write": len(holding(outer)),
            "rw_verify_area": len(holding(lambda w: w["ret"] > 0 and inner(w))),
        }


@ARM64
def test_by_splits_profiles_and_the_kernels_own_histograms(guest):
    out = run(guest, f"bpfgraph profile --json {WRITE} --by ret {WORKLOAD}").out
    rows = {(row["function"], row["by"]): row["count"] for row in json.loads(out)}
    assert rows == {
        **Counter(("vfs_write", write["ret"]) for write in WRITES),
        **Counter(("rw_verify_area", write["ret"]) for write in WRITES if write["ret"] > 0),
    }
    options = f"-T vfs_write --where 'ret > 3 && *pos' --by '{NAME}'"
    out = run(guest, f"bpfgraph latency {options} {WORKLOAD}").out
    counts = re.findall(rf"(?s)# {re.escape(NAME)}: (\S+).*? count: +(\d+)", out)
    kept = holding(lambda w: w["ret"] > 3 and w["*pos"])
    assert {name: int(n) for name, n in counts} == Counter(WRITES[i][NAME] for i in kept)


@ARM64
def test_random_conditions_agree_in_the_kernel_on_a_recording_and_in_a_model(guest, bpfgraph):
    random = Random(13)
    numbers = {"count": "u64", "*pos": "s64", "ret": "s64", "uid": "u32", "cpu": "s32"}
    texts = {NAME: NAMES[:2], "comm": ("second", "workload")}
    at_entry = {name: kind for name, kind in numbers.items() if name != "ret"}
    conditions = [
        expressions.condition(random, at_entry if i < 20 else numbers, texts, 3) for i in range(40)
    ]
    conditions = conditions[:20] + [each for each in conditions[20:] if "ret" in each[0]][:4]
    expected = [holding(model) for _, model in conditions]
    assert sum(0 < len(each) < 60 for each in expected) >= 10

    # The buffer begins with 0 and 1, so as an index a condition is evaluated by the kernel.
    indexed = [f"((u8 *)buf)[{text}]" for text, _ in conditions[:20]]
    rows, _ = shown(
        guest, "-G vfs_write -T vfs_write", [*indexed, *numbers, *texts], "workload writes"
    )
    assert [[i for i, row in enumerate(rows) if row[key]] for key in indexed] == expected[:20]

    run(guest, "cat /tmp/shown.bpfg >shown.bpfg")
    for (text, _), kept in zip(conditions, expected):
        replay = bpfgraph("-i", guest.share / "shown.bpfg", "--show", "*pos", "--where", text)
        assert places(replay.stdout) == kept, text
    for (text, _), kept in list(zip(conditions, expected))[19:]:
        live = run(guest, f"bpfgraph {WRITE} --show '*pos' --where '{text}' {WORKLOAD}")
        assert places(live.out) == kept, text


@pytest.mark.kernels("6.12")
def test_a_recording_answers_for_what_it_holds_and_names_what_it_lacks(guest, bpfgraph):
    where = f'{NAME} ~ "*.log"'
    record = (
        f"record {WRITE} --graph-opts args,retval --where '{where}' --by '*pos' -o - {WORKLOAD}"
    )
    run(guest, f"bpfgraph {record} >held.bpfg")
    path = guest.share / "held.bpfg"
    again = f'{NAME} ~ "a.*" && arg2 > 9 && ret > 0'
    replay = bpfgraph("-i", path, "--show", "*pos", "--where", again).stdout
    assert places(replay) == holding(lambda w: fnmatchcase(w[NAME], "a.*") and w["ret"] > 9)
    lacking = bpfgraph("-i", path, "--where", "count && file->f_mode", status=2).stderr
    assert "column 10" in lacking and "record it with --show 'file->f_mode'" in lacking


@pytest.mark.kernels("6.12")
def test_errors_point_at_their_column_and_list_shows_what_can_be_named(guest):
    for where, words in {
        "file->f_pth": "column 7: no member 'f_pth' in struct file; did you mean 'f_path'?",
        "1 && cuont": "column 6: no 'cuont' in vfs_read; did you mean 'count'?",
        "(struct nothing *)buf": "column 2: this kernel has no type 'struct nothing *'",
        "file->f_path == 1": "'file->f_path' is struct path, and no number",
        'count ~ "x"': "column 1: 'count' is no string",
        "file->private_data->x": "cast it",
    }.items():
        assert words in run(guest, f"bpfgraph -T vfs_read --where '{where}'", status=2).err
    out = run(guest, "bpfgraph list --no-inline -v umount2 'struct file' 'enum pid_type'").out
    assert re.search(r"arg0 +char \*name\n +arg1 +int flags\n +long( int)? ret", out)
    assert "    struct inode *f_inode;\n" in out and "    PIDTYPE_TGID = 1,\n" in out


@pytest.mark.kernels("6.12")
def test_the_monitor_counts_by_value_and_only_where_the_condition_holds(guest):
    script = """
        bpfgraph monitor -T vfs_write --where 'ret > 0 && buf[1] == 1' --by 'file->f_flags & 3' \\
            2>/tmp/log & monitor=$!
        until grep -q 'tracing' /tmp/log; do kill -0 $monitor || exit; sleep 0.2; done
        workload writes; sleep 2.5; curl -s http://127.0.0.1:9713/metrics; kill $monitor; wait"""
    found = re.findall(
        r'calls_total{function="vfs_write".*by="(\d)"} (\d+)', run(guest, script).out
    )
    assert found == [("1", "30"), ("2", "15")]
