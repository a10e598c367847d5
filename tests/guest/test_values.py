"""Arguments, return values, and finding the one call that matters."""

import re

import pytest

from graphtext import Graph, totals
from helpers import READ, run, trace

POINTER = r"0xff[0-9a-f]{14}"
KINDS = {"6.1": ["fentry"], "6.12": ["fentry", "kprobe.multi"], "7.3": ["auto", "kprobe.multi"]}


def open_function(guest):
    return "do_file_open" if guest.series == "7.3" else "do_filp_open"


def test_known_values_come_out_exactly(guest):
    # fentry reaches no stack arguments before Linux 6.6.
    many = "" if guest.series == "6.1" else ",do_mmap"
    functions = f"do_sys_openat2,{open_function(guest)},fd_install,ksys_mmap_pgoff,can_nice{many}"
    for kind in KINDS[guest.series]:
        graph = trace(
            guest,
            f"--attach {kind} --graph-opts args,retval "
            f"-G openat,mmap,setpriority -T {functions} -- workload values",
        )
        failed, opened = graph.nodes("do_sys_openat2")
        assert re.fullmatch(rf"dfd=-100, filename=0x[0-9a-f]+, how={POINTER}", failed.args)
        assert (failed.ret, opened.ret) == ("-2", "3")

        error_pointer, pointer = graph.nodes(open_function(guest))
        (install,) = graph.nodes("fd_install")
        assert error_pointer.ret == "0xfffffffffffffffe" and re.fullmatch(POINTER, pointer.ret)
        assert install.args == f"fd=0x3, file={pointer.ret}" and install.ret is None

        (mapped,) = graph.nodes("ksys_mmap_pgoff")
        assert mapped.args == (
            "addr=0x7e0000000000, len=0x3000, prot=0x1, flags=0x32, "
            "fd=0xffffffffffffffff, pgoff=0x0"
        )
        assert mapped.ret == "0x7e0000000000"
        if many:
            assert re.fullmatch(
                "file=0x0, addr=0x7e0000000000, len=0x3000, prot=0x1, flags=0x32, vma?_flags=\\S+, "
                f"pgoff=0x0, populate={POINTER}, uf={POINTER}",
                graph.nodes("do_mmap")[0].args,
            )
        assert [node.args.split(", ")[1] for node in graph.nodes("can_nice")][-1] == "nice=-2"


def test_bool_and_hexadecimal_results(guest):
    arguments = "-G setpriority,openat -T capable,ns_capable,do_sys_openat2 -- workload values"
    graph = trace(guest, f"--graph-opts retval {arguments}")
    allowed, refused = (root for root in graph.roots if "setpriority" in root.name)
    assert (allowed.ret, allowed.children[-1].ret) == ("0", "true")
    assert (refused.ret, refused.children[-1].ret) == ("-13", "false")

    graph = trace(guest, f"--graph-opts retval-hex {arguments}")
    assert re.fullmatch("0x(ffffffff)?fffffffe", graph.nodes("do_sys_openat2")[0].ret)


def test_pretty_names_what_the_numbers_stand_for(guest):
    result = run(
        guest,
        f"bpfgraph --no-inline --pretty -G openat,pread64 -T {open_function(guest)},"
        "vfs_open,vfs_read,security_file_open,hrtimer_start_range_ns -- workload values",
    )
    graph = Graph(result.out)
    name = r'"/no/such \"file\"\n\x1b[m"'
    failed = graph.roots[0]
    assert failed.args == f"dfd=-100, filename={name}, flags=0, mode=0x0"
    assert failed.ret == "-ENOENT"
    assert f"pathname={name}" in failed.children[0].args
    assert failed.children[0].ret == "ERR_PTR(-ENOENT)"
    assert graph.nodes("vfs_open")[0].args.startswith('path="null"')
    assert graph.nodes("vfs_read")[0].args.startswith('file="memfd:small", buf=0x7e0000000000')
    assert graph.roots[-1].args == "fd=0x4, buf=0x7e0000000000, count=0x0, pos=5"
    assert "\033" not in result.out

    (timer,) = trace(guest, "--pretty -G clock_nanosleep -T hrtimer_nanosleep -- sleep 0.01").nodes(
        "hrtimer_nanosleep"
    )
    assert "mode=HRTIMER_MODE_REL," in timer.args


@pytest.mark.kernels("6.12")
def test_colour_only_on_a_terminal_and_not_under_no_color(guest):
    command = "bpfgraph --no-inline --pretty -T do_sys_openat2 -- workload values"
    terminal = "mkdir -p /dev/pts; mount -t devpts p /dev/pts; {} script -qec '{}' /dev/null"
    assert "\033[31mdo_sys_openat2(" in run(guest, terminal.format("", command)).out
    assert "\033[31m" not in run(guest, terminal.format("NO_COLOR=1", command)).out


def test_slower_than_keeps_exactly_the_two_slow_reads(guest):
    result = run(
        guest,
        "bpfgraph --no-inline -G vfs_read -T rw_verify_area --graph-opts args "
        "--slower-than 400ms -- workload slow-reads",
    )
    roots = Graph(result.out, one_stack=True).roots
    assert [re.search(r"count=(\w+)", root.args)[1] for root in roots] == ["0x2", "0x3"]
    assert [root.shape() for root in roots] == [("vfs_read", (("rw_verify_area", ()),))] * 2
    assert "kept 2 of 2000 root calls" in result.err and totals(result.err)["calls"] == 4000


def test_errors_ends_at_the_function_that_rejected_the_option(guest):
    functions = "path_mount,vfs_parse_fs_param,shmem_parse_one,put_fs_context"
    result = run(
        guest,
        f"bpfgraph -G __x64_sys_mount -T {functions} --errors -- bash -c "
        "'mount -t tmpfs x /mnt; umount /mnt; mount -t tmpfs -o size=banana x /mnt'",
        status=32,
    )
    graph = Graph(result.out)
    (origin,) = (node for node in graph.nodes() if "(origin" in node.closing)
    assert len(graph.roots) == 1 and origin.name == "shmem_parse_one"
    assert re.search(r"ret=-22 \(origin: shmem.c:\d+\)", origin.closing)


@pytest.mark.kernels("6.12")
def test_errors_can_name_one_errno(guest):
    graph = trace(guest, "-G openat,setpriority -T openat --errors=EACCES -- workload values")
    assert [(root.name, root.ret) for root in graph.roots] == [("__x64_sys_setpriority", "-13")]


def test_stack_shows_the_callers_of_each_root(guest):
    for kind in KINDS[guest.series]:
        result = run(
            guest,
            f"bpfgraph --attach {kind} --stack -G touch_atime -T touch_atime "
            "--graph-opts noirqs -- workload reads 1",
        )
        last = result.out.split("touch_atime();")[-2].split("\n", 1)[1]
        callers = re.findall(r"/\* => (\S+?(?: \(inline\))?)(?:\+0x\S+)? \*/", last)
        assert callers[-2:] == ["shmem_file_read_iter", "file_accessed (inline)"], callers
        order = ["do_syscall_64", "__x64_sys_pread64", "vfs_read", "new_sync_read (inline)"]
        assert [name for name in callers if name in order] == order


def test_nosleep_time_leaves_out_time_switched_out(guest):
    (root,) = trace(guest, f"{READ} --graph-opts nosleep-time,verbose -- workload migrate").roots
    elapsed = (float(root.closed["time"]) - float(root.opened["time"])) * 1e6
    assert elapsed > 200_000 and 0 < root.us < elapsed / 4
